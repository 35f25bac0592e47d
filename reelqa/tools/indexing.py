"""The coarse index: a video cut into shots, with one embedded key frame each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reelqa import spans
from reelqa.models.protocols import Vectors
from reelqa.progress import Progress
from reelqa.spans import Span
from reelqa.tools.kit import Kit
from reelqa.video.view import Frame

_RECIPE = "changes-1"
_BATCH = 32
_THUMBNAIL = (32, 18)
# Differences between thumbnails, in levels of 255.
_CHANGED = 12  # in the cell that changed most, so that a small object counts
_CUT = 20  # on average
# One frame in 4 s retrieves as well as every second does, while things move on smoothly.
_SMOOTH_SHOT_SAMPLES = 4


@dataclass(frozen=True)
class Shot:
    frame: Frame
    span: Span


def shots(kit: Kit) -> list[Shot]:
    """Static stretches become one shot; anything that moves gets a shot every few seconds."""
    view = kit.view
    if not kit.has_pixels:
        return [Shot(frame, (frame.time_s, frame.time_s + 1)) for frame in view.samples]
    rows = kit.memory.shots(view.video_id, _RECIPE + view.key)
    if rows is None:
        found = list(_find_shots(kit))
        rows = [(shot.frame.index, *shot.span) for shot in found]
        kit.memory.keep_shots(view.video_id, _RECIPE + view.key, rows)
    return [Shot(Frame(index, view.timeline.time_of(index)), (start, end)) for index, start, end in rows]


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


def _find_shots(kit: Kit) -> Iterator[Shot]:
    view = kit.view
    groups: list[list[Frame]] = []
    opening: Any = None
    previous: Any = None
    last_motion, was_still = 0.0, False
    for number, frame in enumerate(view.samples):
        kit.meter.check_cancelled()
        kit.report(Progress(f"Scanning {view.name}", number, len(view.samples), "seconds"))
        thumbnail = np.asarray(view.image(frame, 128).resize(_THUMBNAIL, 4), np.float32)  # 4: box filter
        if opening is None:
            starts = True
        else:
            changed = np.abs(thumbnail - opening).mean(-1).max() > _CHANGED
            motion = float(np.abs(thumbnail - previous).mean())
            is_cut = motion > _CUT + 1.5 * last_motion
            starts = is_cut or (changed and (was_still or len(groups[-1]) >= _SMOOTH_SHOT_SAMPLES))
            last_motion, was_still = motion, not changed
        if starts:
            groups.append([])
            opening = thumbnail
        groups[-1].append(frame)
        previous = thumbnail
    kit.report(Progress(f"Scanning {view.name}", len(view.samples), len(view.samples), "seconds"))
    edges = [view.extent[0], *(round(group[0].time_s - 0.5, 2) for group in groups[1:]), view.extent[1]]
    for group, start, end in zip(groups, edges, edges[1:], strict=False):
        key = group[(len(group) - 1) // 2]
        pieces = spans.intersect(view.regions, [(min(start, key.time_s), max(end, key.time_s + 0.01))])
        yield Shot(key, next(piece for piece in pieces if piece[1] > key.time_s))
