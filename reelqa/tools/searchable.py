"""The sources that a search draws on, and indexing each ahead of time."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from reelqa import spans
from reelqa.memory.home import Mark, NoteRow
from reelqa.spans import Span
from reelqa.tools import indexing
from reelqa.tools.kit import Kit
from reelqa.tools.passages import Passage
from reelqa.tools.retrieval import embedded_shots, query_vectors
from reelqa.tools.screen_text import read_text, screen_text
from reelqa.tools.speech import transcribe
from reelqa.tools.stretches import Job, stretch_notes
from reelqa.tools.summaries import key_frame_index
from reelqa.video.view import Frame

Source = Literal["frames", "speech", "text", "captions"]

_STEP_S = 600  # a whole number of each tool's stretches
_SPOTTING = Job("text-spotted", "Looking for text in", stretch_s=120)
_WITH_TEXT = ("a slide with text", "a sign with words", "a page of text", "a title card")
_WITHOUT_TEXT = ("a photo of people", "a photo of an animal", "a photo of a room", "an outdoor scene")
_STILL_S = 9  # longer than any shot that moves
_MOST_SPOT_CHECKS = 6


def frames_recipe(kit: Kit) -> str:
    return f"frames {kit.models.embedder.id} {indexing.RECIPE}"


def text_recipe(kit: Kit) -> str:
    spotter = "everywhere" if kit.settings.effort == "high" else f"{kit.models.embedder.id} spots-1"
    return f"text {kit.models.text_reader.id} {spotter}"


def index_source(kit: Kit, source: Source, recipe: str) -> None:
    """From where the last run stopped, marking each step as it is finished."""
    view = kit.view
    mark = kit.memory.marks(view.video_id).get(recipe, Mark())
    while mark.until_s < view.timeline.duration_s:
        step = (mark.until_s, min(mark.until_s + _STEP_S, view.timeline.duration_s))
        found = embedded_shots(kit, step)[0] if source == "frames" else passages(kit, source, step)
        mark = Mark(step[1], mark.found + len(found))
        kit.memory.keep_mark(view.video_id, recipe, mark)


def passages(kit: Kit, source: Source, within: Span) -> list[Passage]:
    if source == "speech":
        return transcribe(kit, within)
    if source == "captions":
        return list(_captions(kit, within))
    places = [within]
    if kit.settings.effort != "high":
        spotted = stretch_notes(kit, _SPOTTING, text_recipe(kit), within, lambda part: _spot(kit, part))
        places = spans.intersect([note[:2] for note in spotted], places)
    return [passage for place in places for passage in screen_text(kit, place)]


def _captions(kit: Kit, within: Span) -> Iterator[Passage]:
    timeline, shown = kit.view.timeline, spans.intersect(kit.view.regions, [within])
    for start, end, text, source in kit.memory.captions(kit.view.video_id):
        # A chapter's summary may tell of any part of it, so all of the chapter must be in view.
        if not text or not any(first <= start < last and end <= last for first, last in shown):
            continue
        if start == end:
            yield Passage((start - 0.5, end + 0.5), text, Frame(timeline.index_at(start), start))
        else:
            yield Passage((start, end), text, Frame(key := key_frame_index(source), timeline.time_of(key)))


def _spot(kit: Kit, stretch: Span) -> Iterator[NoteRow]:
    """Reading footage costs more than embedding it, so a stretch is read only if a likely shot has text."""
    found, vectors = embedded_shots(kit, stretch)
    if not found:
        return
    scores = vectors @ query_vectors(kit, [*_WITH_TEXT, *_WITHOUT_TEXT]).T
    leads = scores[:, : len(_WITH_TEXT)].max(1) - scores[:, len(_WITH_TEXT) :].max(1)
    ranked = np.argsort(-leads, kind="stable")
    likely = [found[row] for row in ranked if leads[row] >= 0 or spans.length([found[row].span]) > _STILL_S]
    if any(read_text(kit, [shot.frame])[0] for shot in likely[:_MOST_SPOT_CHECKS]):
        yield *stretch, ""
