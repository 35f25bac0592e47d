"""Questions about the whole of a long video, answered from its chapters and their summaries."""

import re
from dataclasses import replace

from reelqa.agents.describe import events
from reelqa.agents.witness.inquiry import Attempt, Finding, Inquiry, inquiry_of
from reelqa.memory.working import WorkingMemory
from reelqa.spans import Span, clock
from reelqa.tools import Kit, chapters, retrieve, verify_action
from reelqa.tools.indexing import is_long

_ASKS_FOR_AN_ACCOUNT = re.compile(r"\b(?:summar|describe|order|sequence|steps|what happens)", re.IGNORECASE)


def survey(kit: Kit, inquiry: Inquiry) -> Inquiry | None:
    """None for a short video, whose frames are overview enough. The chapters become the occurrences."""
    if not (kit.has_pixels and is_long(kit.view)):
        return None
    scope = inquiry.named_span
    found = chapters(kit, scope)
    told = tuple(Finding(event.span, event.frames, event.text) for event in events(kit, found))
    if not told:
        return None
    whole = Finding(scope, tuple(chapter.frame for chapter in found), "the whole video")
    # A probe looks at one moment, which cannot settle a question about all of them.
    return replace(inquiry, scope=scope, finding=whole, occurrences=told, finished=True)


def best_shot(kit: Kit, event: str, within: Span) -> Finding | None:
    """An event placed with one image, for putting many in order."""
    for hit in retrieve(kit, event, 1, within):
        return Finding(hit.span, (hit.frame,), event, verify_action(kit, event, [hit.frame])[0])
    return None


def chapter_notes(inquiry: Inquiry) -> list[str]:
    told = inquiry.occurrences if inquiry.intent == "whole" else ()
    return [f"From {clock(each.span[0])} to {clock(each.span[1])}: {each.note}" for each in told]


def account(memory: WorkingMemory, kit: Kit) -> Attempt | None:
    """A small model cannot tell an hour in order, so the summaries themselves are the answer."""
    inquiry = inquiry_of(memory)
    notes = chapter_notes(inquiry)
    if notes and kit.viewer.local and _ASKS_FOR_AN_ACCOUNT.search(memory.asked):
        return Attempt("\n".join(notes), inquiry.finding, support=1.0)
    return None
