"""Finding frames by what they show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reelqa.memory.vectors import nearest
from reelqa.models.protocols import Vectors
from reelqa.spans import Span
from reelqa.tools.indexing import Shot, frame_vectors, shots
from reelqa.tools.kit import Kit, indices
from reelqa.video.view import Frame, spread

_MOST_EMBEDDED = 64  # frames that one shortlist may add to the index


@dataclass(frozen=True)
class Hit:
    frame: Frame
    span: Span
    score: float


def query_vectors(kit: Kit, queries: Sequence[str]) -> Vectors:
    return kit.meter.embed_texts(kit.models.embedder if kit.has_pixels else kit.models.text_embedder, queries)


def embedded_shots(kit: Kit, within: Span | None = None) -> tuple[list[Shot], Vectors]:
    """The shots that overlap `within`, and a row for each. Indexes no more of the video than that takes."""
    view, loaded = kit.view, False

    def load() -> tuple[list[Shot], Vectors]:
        nonlocal loaded
        found, loaded = shots(kit, within), True
        return found, frame_vectors(kit, [s.frame for s in found]) if found else np.empty((0, 0), np.float32)

    if not kit.has_pixels:
        return load()
    key = (view.video_id, view.key, kit.models.embedder.id, within and tuple(within))
    found, vectors = kit.memory.recent_shots.get(key, load)
    kit.meter.count(0, 0 if loaded else len(found))
    return found, vectors


def retrieve(kit: Kit, query: str, count: int = 5, within: Span | None = None) -> list[Hit]:
    """The shots that match best, best first. Indexes the video if that has not been done."""
    candidates, vectors = embedded_shots(kit, within)
    ranked = nearest(vectors, query_vectors(kit, [query])[0], count) if candidates else []
    hits = [Hit(candidates[row].frame, candidates[row].span, score) for row, score in ranked]
    kit.record("retrieve", [[hit.frame.index, round(hit.score, 3)] for hit in hits], query=query)
    return hits


def shortlist(kit: Kit, query: str, frames: Sequence[Frame], count: int) -> list[Frame]:
    """The best of these frames, in time order. Where they are many, the coarse index narrows them first."""
    if len(frames) > _MOST_EMBEDDED:
        hits = retrieve(kit, query, max(count, _MOST_EMBEDDED // 4), (frames[0].time_s, frames[-1].time_s))
        inside = ([f for f in frames if hit.span[0] <= f.time_s < hit.span[1]] for hit in hits)
        frames = [frame for group in inside for frame in spread(group, 4)]
    if len(frames) > count:
        frames = [frames[row] for row, _ in _rank(kit, query, frames, count)]
    kit.record("shortlist", indices(sorted(frames)), query=query)
    return sorted(frames)


def _rank(kit: Kit, query: str, frames: Sequence[Frame], count: int) -> list[tuple[int, float]]:
    return nearest(frame_vectors(kit, frames), query_vectors(kit, [query])[0], count) if frames else []
