"""A paragraph and time-stamped events. Every sentence is a caption of a cited frame; no LLM rewrites it."""

import re
from itertools import pairwise

from reelqa.agents import wording
from reelqa.agents.answering import cite
from reelqa.answer import Evidence
from reelqa.memory.working import Update, WorkingMemory
from reelqa.spans import clock
from reelqa.tools import Kit, caption
from reelqa.tools.indexing import Shot, shots

_MOST_CHAPTERS = {"low": 6, "normal": 16, "high": 32}  # twice as many for a model on a server
_SAME_EVENT = 0.5  # the share of their words that two sentences have in common
_FEWEST_SHARED = 4  # "a man opens the door" and "a man closes the door" stay two events
_PREAMBLE = re.compile(
    r"^(?:#\w+\s+"
    r"|in (?:this|the) (?:image|picture|video|frame),?\s+(?:(?:we|i|you) can see|there (?:is|are))?"
    r"|(?:this|the) (?:image|picture|video|frame|scene) (?:show|depict|capture|feature|showcase)s\s+)",
    re.IGNORECASE,
)


def chapter(memory: WorkingMemory, kit: Kit) -> Update:
    """Chapters hold equal numbers of shots, so busy stretches get more of them than still ones."""
    found = shots(kit) if kit.view.regions else []
    most = kit.settings.context_frames or _MOST_CHAPTERS[kit.settings.effort] * (1 if kit.viewer.local else 2)
    count = min(most, len(found))
    edges = [number * len(found) // count for number in range(count + 1)] if found else []
    groups = [found[start:end] for start, end in pairwise(edges)]
    chapters = [Shot(group[len(group) // 2].frame, (group[0].span[0], group[-1].span[1])) for group in groups]
    return {"scratch": chapters, "summary": f"{len(chapters)} chapters from {len(found)} shots"}


def narrate(memory: WorkingMemory, kit: Kit) -> Update:
    chapters: list[Shot] = memory.scratch
    stretches: list[tuple[str, list[Shot]]] = []
    for shot, text in zip(chapters, caption(kit, [shot.frame for shot in chapters]), strict=True):
        sentence = _sentence(text)
        if stretches and _same_event(stretches[-1][0], sentence):
            stretches[-1][1].append(shot)
        elif sentence:
            stretches.append((sentence, [shot]))
    if not stretches:
        return {"status": "not_found", "answer": "There is nothing to describe.", "summary": "no captions"}
    events = [_event(kit, sentence, group) for sentence, group in stretches]
    told: list[str] = []  # a scene that comes back is an event again, but is told once
    for event in events:
        if not any(_same_event(earlier, event.note) for earlier in told):
            told.append(event.note)
    summary = f"{len(events)} events up to {clock(events[-1].end_s)}"
    return {"answer": " ".join(told), "evidence": events, "grounded": True, "summary": summary}


def _event(kit: Kit, sentence: str, group: list[Shot]) -> Evidence:
    return cite(kit, (group[0].span[0], group[-1].span[1]), [shot.frame for shot in group], 1.0, sentence)


def _sentence(text: str) -> str:
    first = re.split(r"(?<=\w\w[.!?])\s", " ".join(text.split()), maxsplit=1)[0]
    if not first.endswith((".", "!", "?")):
        first = first.rsplit(",", 1)[0]  # the model ran out of tokens inside its last clause
    words = wording.tidy(_PREAMBLE.sub("", first))
    return f"{words[0].upper()}{words[1:]}." if words else ""


def _same_event(first: str, second: str) -> bool:
    ours, theirs = _gist(first), _gist(second)
    return ours == theirs or len(ours & theirs) >= max(_FEWEST_SHARED, _SAME_EVENT * len(ours | theirs))


def _gist(sentence: str) -> set[str]:
    """The words of the main clause. What a captioner adds after a comma varies from frame to frame."""
    main = set(wording.content_words(sentence.partition(",")[0]))
    return main if len(main) >= _FEWEST_SHARED else set(wording.content_words(sentence))
