"""Answers that the timeline, the detector or a quotation give, where the VLM would write a poor one."""

import re

from reelqa.agents import wording
from reelqa.agents.witness.counting import weighed_count
from reelqa.agents.witness.inquiry import Attempt, Finding, inquiry_of, overview_frames
from reelqa.agents.witness.overview import account
from reelqa.memory.working import WorkingMemory
from reelqa.spans import clock
from reelqa.tools import Kit
from reelqa.tools.asking import probability

_OVERLAP_SCALE = 0.65  # measured overlap over expected overlap: the clues are trusted a little too much


def direct_answer(memory: WorkingMemory, kit: Kit) -> Attempt | None:
    inquiry = inquiry_of(memory)
    finding = inquiry.finding
    if inquiry.intent == "order" and inquiry.occurrences:
        return _order(memory)
    if memory.options:
        return None
    if inquiry.intent == "whole":
        return account(memory, kit)
    if inquiry.passages and inquiry.intent == "when":
        return Attempt(f"At {clock(inquiry.passages[0][0].span[0], 1)}.", None, support=1.0)
    if inquiry.passages and kit.viewer.local:
        # A small model garbles what it reads, so the words themselves are the answer.
        passage = inquiry.passages[0][0]
        return Attempt(
            f'"{" / ".join(passage.text.splitlines())}" (at {clock(passage.span[0])})', None, support=1.0
        )
    if inquiry.intent == "when" and finding:
        start, end = (clock(time_s, 1) for time_s in finding.span)
        return Attempt(
            f"From {start} to {end}.",
            finding,
            support=_support(finding),
            confidence=_OVERLAP_SCALE * (finding.overlap or 0.0),
        )
    if inquiry.intent == "occurrences" and inquiry.occurrences:
        starts = [clock(found.span[0]) for found in sorted(inquiry.occurrences, key=lambda found: found.span)]
        times = "once" if len(starts) == 1 else f"{len(starts)} times"
        return Attempt(
            f"At least {times}: at {', '.join(starts)}.", finding, support=_support(inquiry.occurrences[0])
        )
    if inquiry.counted is not None and kit.viewer.local:
        number = weighed_count(kit, memory.asked, overview_frames(kit, inquiry), inquiry.counted)
        return Attempt(str(number), finding, support=float(number == inquiry.counted))
    return None


def _support(finding: Finding) -> float | None:
    return None if finding.support is None else probability(finding.support)


def _order(memory: WorkingMemory) -> Attempt | None:
    inquiry = inquiry_of(memory)
    middles = [sum(found.span) for found in inquiry.occurrences]
    if re.search(r"before or after|after or before", memory.question, re.IGNORECASE):
        if middles[0] == middles[1]:
            return None
        word, other = ("before", "after") if middles[0] < middles[1] else ("after", "before")
        answer = f"{word.capitalize()}."
        matches = [
            i for i, text in enumerate(memory.options) if word in text.lower() and other not in text.lower()
        ]
    else:
        wanted = (
            max(middles) if {"last", "later"} & set(wording.content_words(memory.question)) else min(middles)
        )
        matches = [index for index, middle in enumerate(middles) if middle == wanted]
        answer = inquiry.events[matches[0]]
        if len(matches) > 1:
            return None
    supports = [support for found in inquiry.occurrences if (support := _support(found)) is not None]
    support = min(supports, default=None)
    if not memory.options:
        return Attempt(answer, inquiry.finding, support=support)
    return (
        Attempt(memory.options[matches[0]], inquiry.finding, matches[0], support=support)
        if len(matches) == 1
        else None
    )
