"""Evidence from what is said and what is written on screen."""

import re
from collections.abc import Sequence
from dataclasses import replace

from reelqa.agents import wording
from reelqa.agents.witness.inquiry import SOURCES, Finding, Inquiry, Passages, Source, inquiry_of
from reelqa.memory.working import WorkingMemory
from reelqa.spans import Span
from reelqa.tools import Kit, best_passages, has_subtitles, screen_text, transcribe
from reelqa.tools.passages import Passage

_MOST_PASSAGES = 3
_MATCHING = 0.4  # the score needed unless the question itself asks about words
_FAINT = 0.12
_NAMES_A_TOPIC = re.compile(r"\b(?:about|regarding|concerning)\b", re.IGNORECASE)


def first_sources(memory: WorkingMemory, kit: Kit) -> list[Source]:
    """What to search before any frame is looked at."""
    inquiry = inquiry_of(memory)
    if inquiry.intent == "when":
        return [inquiry.source] if inquiry.source else []
    if inquiry.intent == "moment" and not inquiry.is_visual:
        names_nothing = not (memory.options or wording.things(memory.question))
        return ["speech"] if names_nothing or has_subtitles(kit) else []
    return [source for source in SOURCES if source == inquiry.intent]


def consult_in_turn(memory: WorkingMemory, kit: Kit, inquiry: Inquiry, sources: Sequence[Source]) -> Inquiry:
    for source in sources:
        if kit.has_pixels and source not in inquiry.consulted:
            inquiry = replace(inquiry, consulted=(*inquiry.consulted, source))
            if passages := consult(memory, kit, source):
                return replace(inquiry, passages=passages, missing=())
    return inquiry


def consult(memory: WorkingMemory, kit: Kit, source: Source) -> Passages:
    """The passages that bear on the question, best first."""
    inquiry = inquiry_of(memory)
    passages = _passages(kit, source, inquiry.named_span)
    is_asked_for = inquiry.intent == source
    if is_asked_for and memory.conjunction in ("before", "after"):
        for anchor, score in best_passages(kit, inquiry.anchor, passages, 1):
            position = passages.index(anchor) + (1 if memory.conjunction == "after" else -1)
            if score >= _MATCHING and 0 <= position < len(passages):
                return ((passages[position], score),)
    floor = _MATCHING
    if is_asked_for:  # "What does she say?" names no topic, so any words will do
        floor = _FAINT if _NAMES_A_TOPIC.search(memory.question) else 0.0
    best = best_passages(kit, memory.question, passages, _MOST_PASSAGES)
    return tuple((passage, score) for passage, score in best if score >= max(floor, best[0][1] / 2))


def worded_anchor(kit: Kit, inquiry: Inquiry) -> Finding | None:
    """Where the event is in "... after she says goodbye"."""
    if inquiry.anchor and inquiry.source:
        passages = _passages(kit, inquiry.source, inquiry.named_span)
        for passage, score in best_passages(kit, inquiry.anchor, passages, 1):
            if score >= _MATCHING:
                return Finding(
                    passage.span, tuple(kit.view.uniform(1, passage.span)), passage.text, distinct=True
                )
    return None


def _passages(kit: Kit, source: Source, within: Span) -> list[Passage]:
    return transcribe(kit, within) if source == "speech" else screen_text(kit, within)
