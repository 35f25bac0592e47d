"""A paragraph and time-stamped events. Each sentence was written from the frames that it cites."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from reelqa.agents import wording
from reelqa.agents.answering import cite
from reelqa.memory.working import Update, WorkingMemory
from reelqa.spans import Span, clock
from reelqa.tools import Chapter, Kit, chapters, summarise
from reelqa.tools.summaries import SAID
from reelqa.video.view import Frame

_SAME_EVENT = 0.5  # the share of their words that two sentences have in common
_FEWEST_SHARED = 4  # "a man opens the door" and "a man closes the door" stay two events
_PREAMBLE = re.compile(
    r"^(?:#\w+\s+"
    r"|in (?:this|the) (?:image|picture|video|frame),?\s+(?:(?:we|i|you) can see|there (?:is|are))?"
    r"|(?:this|the) (?:image|picture|video|frame|scene) (?:show|depict|capture|feature|showcase)s\s+)",
    re.IGNORECASE,
)


class Event(NamedTuple):
    span: Span
    frames: tuple[Frame, ...]
    text: str


def chapter(memory: WorkingMemory, kit: Kit) -> Update:
    found = chapters(kit)
    return {"scratch": found, "summary": f"{len(found)} chapters"}


def narrate(memory: WorkingMemory, kit: Kit) -> Update:
    found = events(kit, memory.scratch)
    if not found:
        return {"status": "not_found", "answer": "There is nothing to describe.", "summary": "no captions"}
    told: list[str] = []  # a scene that comes back is an event again, but is told once
    for event in found:
        if not any(_same_event(earlier, event.text) for earlier in told):
            told.append(event.text)
    evidence = [cite(kit, event.span, event.frames, 1.0, event.text) for event in found]
    summary = f"{len(found)} events up to {clock(evidence[-1].end_s)}"
    return {"answer": " ".join(told), "evidence": evidence, "grounded": True, "summary": summary}


def events(kit: Kit, parts: Sequence[Chapter]) -> list[Event]:
    """A tidy sentence for each chapter. Neighbours that are told alike are one event."""
    found: list[Event] = []
    for part, summary in zip(parts, summarise(kit, parts), strict=True):
        seen, _, quotation = summary.partition("\n")
        text = f"{_sentence(seen)} {quotation}".strip()
        if found and _same_event(found[-1].text, text):
            last = found.pop()
            found.append(Event((last.span[0], part.span[1]), (*last.frames, *part.frames), last.text))
        elif text:
            found.append(Event(part.span, part.frames, text))
    return found


def _sentence(text: str) -> str:
    first = re.split(r"(?<=\w\w[.!?])\s", " ".join(text.split()), maxsplit=1)[0]
    if not first.endswith((".", "!", "?")):
        first = first.rsplit(",", 1)[0]  # the model ran out of tokens inside its last clause
    words = wording.tidy(_PREAMBLE.sub("", first))
    return f"{words[0].upper()}{words[1:]}." if words else ""


def _same_event(first: str, second: str) -> bool:
    (first, _, our_words), (second, _, their_words) = first.partition(SAID), second.partition(SAID)
    if our_words != their_words:
        return False
    ours, theirs = _gist(first), _gist(second)
    return ours == theirs or len(ours & theirs) >= max(_FEWEST_SHARED, _SAME_EVENT * len(ours | theirs))


def _gist(sentence: str) -> set[str]:
    """The words of the main clause. What a captioner adds after a comma varies from frame to frame."""
    main = set(wording.content_words(sentence.partition(",")[0]))
    return main if len(main) >= _FEWEST_SHARED else set(wording.content_words(sentence))
