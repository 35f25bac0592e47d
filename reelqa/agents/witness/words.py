"""Evidence from what is said and what is written on screen."""

import re
from collections.abc import Sequence
from dataclasses import replace

from reelqa import spans
from reelqa.agents import wording
from reelqa.agents.witness.inquiry import SOURCES, Finding, Inquiry, Passages, Source, inquiry_of
from reelqa.memory.working import WorkingMemory
from reelqa.tools import (
    Kit,
    best_passages,
    has_subtitles,
    read_text,
    retrieve,
    screen_text,
    searchable,
    transcribe,
)
from reelqa.tools.indexing import is_long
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
            if passages := consult(replace(memory, scratch=inquiry), kit, source):
                return replace(inquiry, passages=passages, missing=())
    return inquiry


def consult(memory: WorkingMemory, kit: Kit, source: Source) -> Passages:
    """The passages that bear on the question, best first."""
    inquiry = inquiry_of(memory)
    passages = _passages(kit, inquiry, source)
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
    if not floor and source == "text" and is_long(kit.view) and best and best[0][1] < _MATCHING:
        # "What is written on the van?" shares no word with its answer, so the picture must pick the text.
        best = best_passages(kit, memory.question, _on_likely_frames(kit, inquiry)[:1], 1) or best
    return tuple((passage, score) for passage, score in best if score >= max(floor, best[0][1] / 2))


def worded_anchor(kit: Kit, inquiry: Inquiry) -> Finding | None:
    """Where the event is in "... after she says goodbye"."""
    if inquiry.anchor and inquiry.source:
        passages = _passages(kit, inquiry, inquiry.source)
        for passage, score in best_passages(kit, inquiry.anchor, passages, 1):
            if score >= _MATCHING:
                return Finding(
                    passage.span, tuple(kit.view.uniform(1, passage.span)), passage.text, distinct=True
                )
    return None


def _passages(kit: Kit, inquiry: Inquiry, source: Source) -> list[Passage]:
    within, is_asked_for = inquiry.named_span, source in (inquiry.intent, inquiry.source)
    if source == "speech":
        return transcribe(kit, within)
    if not is_long(kit.view) and (is_asked_for or not inquiry.missing):
        return screen_text(kit, within)
    # Reading all of it would take minutes, so only where spot checks find text, as a search does.
    found = searchable.passages(kit, "text", within)
    unread = [
        passage
        for passage in (_on_likely_frames(kit, inquiry) if is_asked_for else [])
        if not spans.intersect([passage.span], [each.span for each in found])
    ]
    return sorted([*found, *unread], key=lambda passage: passage.span)


def _on_likely_frames(kit: Kit, inquiry: Inquiry) -> list[Passage]:
    """The text in the shots that look most like the question, best first."""
    hits = retrieve(kit, inquiry.anchor or inquiry.subject, _MOST_PASSAGES, inquiry.named_span)
    texts = read_text(kit, [hit.frame for hit in hits])
    return [Passage(hit.span, text, hit.frame) for hit, text in zip(hits, texts, strict=True) if text]
