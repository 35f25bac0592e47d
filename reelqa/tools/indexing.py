"""The coarse index: a video cut into shots, with one embedded key frame each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reelqa import spans
from reelqa.memory.home import ShotRow
from reelqa.models.protocols import Vectors
from reelqa.progress import Notice, Progress
from reelqa.spans import Span
from reelqa.tools.cutting import coarse_groups, fine_groups, thumbnail
from reelqa.tools.kit import Kit
from reelqa.video.view import Frame, View

RECIPE = "changes-1"
_STRETCH_S = 200
_BATCH = 32
CPU_COST = 0.05  # seconds of work for a second of busy video, with the default embedder on two cores
_ANNOUNCED_S = 1200


@dataclass(frozen=True)
class Shot:
    frame: Frame
    span: Span


def is_long(view: View) -> bool:
    return spans.length(view.regions) > _STRETCH_S


def shots(kit: Kit, within: Span | None = None) -> list[Shot]:
    """Static stretches become one shot; anything that moves gets a shot every few seconds."""
    view = kit.view
    start, end = within or view.extent
    if kit.has_pixels:
        rows = _stored_shots(kit, [part for part in _parts(view) if _overlaps(part.extent, start, end)])
        found = [Shot(Frame(index, view.timeline.time_of(index)), (a, b)) for index, a, b in rows]
    else:
        found = [Shot(frame, (frame.time_s, frame.time_s + 1)) for frame in view.samples]
    return found if within is None else [shot for shot in found if _overlaps(shot.span, start, end)]


def frame_vectors(kit: Kit, frames: Sequence[Frame]) -> Vectors:
    view, embedder = kit.view, kit.models.embedder
    if not kit.has_pixels:
        return kit.meter.embed_texts(
            kit.models.text_embedder, [view.caption(frame) or "" for frame in frames]
        )
    wanted = [view.source_index(frame) for frame in frames]
    known = kit.memory.vectors(view.video_id, embedder.id, wanted)
    missing = sorted(
        (index, frame) for index, frame in zip(wanted, frames, strict=True) if index not in known
    )
    kit.meter.count(0, len(known))
    for start in range(0, len(missing), _BATCH):
        kit.report(Progress(f"Indexing {view.name}", start, len(missing), "frames"))
        batch = dict(missing[start : start + _BATCH])
        kit.meter.count(len(batch))
        vectors = embedder.embed_images([kit.picture(frame).load() for frame in batch.values()])
        kit.memory.keep_vectors(view.video_id, embedder.id, dict(zip(batch, vectors, strict=True)))
        # Read back, so that cold and warm runs see the same rounded numbers.
        known |= kit.memory.vectors(view.video_id, embedder.id, list(batch))
        kit.report(
            Progress(f"Indexing {view.name}", min(start + _BATCH, len(missing)), len(missing), "frames")
        )
    return np.stack([known[index] for index in wanted])


def _overlaps(span: Span, start: float, end: float) -> bool:
    return span[0] < end and start < span[1]


def _parts(view: View) -> list[View]:
    """Stretches on a fixed grid, each scanned alone: views share those that they show whole."""
    cells = range(int(view.extent[0] // _STRETCH_S), math.ceil(view.extent[1] / _STRETCH_S))
    if view.shuffle_seed is not None:  # a part of it would be shuffled in another way
        return [view] if view.regions else []
    parts = (view.only([(float(cell * _STRETCH_S), float((cell + 1) * _STRETCH_S))]) for cell in cells)
    return [part for part in parts if part.regions]


def _stored_shots(kit: Kit, parts: Sequence[View]) -> Iterator[ShotRow]:
    video_id, task = kit.view.video_id, f"Scanning {kit.view.name}"
    stored = [kit.memory.shots(video_id, RECIPE + part.key) for part in parts]
    total = sum(len(part.frames()) for part, rows in zip(parts, stored, strict=True) if rows is None)
    if total > _ANNOUNCED_S:
        length, wait = spans.clock(total), math.ceil(total * CPU_COST / 60)
        kit.report(Notice(f"Indexing {length} of {kit.view.name}: about {wait} min on two CPU cores."))
    done = 0
    for part, rows in zip(parts, stored, strict=True):
        if rows is None:
            samples, thumbnails = part.frames(), []  # not `part.samples`, which each part would hold on to
            for frame in samples:
                kit.meter.check_cancelled()
                thumbnails.append(thumbnail(kit.view.image(frame, 128)))
                kit.report(Progress(task, done := done + 1, total, "seconds"))
            rows = list(_cut(part, samples, np.stack(thumbnails)))
            kit.memory.keep_shots(video_id, RECIPE + part.key, rows)
        yield from rows


def _cut(view: View, samples: Sequence[Frame], thumbnails: Vectors) -> Iterator[ShotRow]:
    groups = (fine_groups if view.timeline.duration_s <= _STRETCH_S else coarse_groups)(thumbnails)
    starts = (round(samples[group.first].time_s - 0.5, 2) for group in groups[1:])
    edges = [view.extent[0], *starts, view.extent[1]]
    for group, start, end in zip(groups, edges, edges[1:], strict=False):
        key = samples[group.key]
        pieces = spans.intersect(view.regions, [(min(start, key.time_s), max(end, key.time_s + 0.01))])
        yield key.index, *next(piece for piece in pieces if piece[1] > key.time_s)
