"""A video cut into a few chapters, each a run of shots."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reelqa import spans
from reelqa.models.protocols import Vectors
from reelqa.spans import Span
from reelqa.tools.indexing import Shot, is_long, shots
from reelqa.tools.kit import Kit
from reelqa.tools.retrieval import embedded_shots
from reelqa.tools.speech import has_speech_source
from reelqa.video.view import Frame

_MOST_OF_SHORT = {"low": 6, "normal": 16, "high": 32}  # twice as many for a model on a server
_MOST_OF_LONG = {"low": 6, "normal": 12, "high": 24}
_LOCAL_FRAMES, _SERVED_FRAMES = 2, 3
_NO_DIFFERENCE = 0.02  # the cost of joining two shots whose cosine is 0.98
# Talk moves on while the picture stands still, so where there may be talk, time counts as a difference too.
_PIECE_S, _TIME_WEIGHT = 30, 2.0


@dataclass(frozen=True)
class Chapter:
    span: Span
    frame: Frame  # the most typical
    frames: tuple[Frame, ...]  # one for each of its main parts, in time order


def chapters(kit: Kit, within: Span | None = None) -> list[Chapter]:
    """In order. Their number depends on the effort and not on the video's length."""
    if not kit.view.regions:
        return []
    settings = kit.settings
    if kit.has_pixels and is_long(kit.view):
        return _by_likeness(
            kit, within or kit.view.extent, settings.context_frames or _MOST_OF_LONG[settings.effort]
        )
    return _by_count(shots(kit, within), most_of_short(kit))


def most_of_short(kit: Kit) -> int:
    return kit.settings.context_frames or _MOST_OF_SHORT[kit.settings.effort] * (1 if kit.viewer.local else 2)


def _by_count(found: Sequence[Shot], most: int) -> list[Chapter]:
    """Equal numbers of shots, so busy stretches get more chapters than still ones."""
    count = min(most, len(found))
    edges = [number * len(found) // count for number in range(count + 1)] if found else []
    groups = [found[start:end] for start, end in pairwise(edges)]
    return [Chapter(_span(group), key := group[len(group) // 2].frame, (key,)) for group in groups]


def _by_likeness(kit: Kit, within: Span, most: int) -> list[Chapter]:
    found, vectors = embedded_shots(kit, within)
    has_talk = has_speech_source(kit)
    pieces = [
        (row, piece) for row, shot in enumerate(found) for piece in _pieces(kit, shot, within, has_talk)
    ]
    if not pieces:
        return []
    found, vectors = [piece for _, piece in pieces], vectors[[row for row, _ in pieces]]
    times = np.array([piece.frame.time_s for piece in found], np.float32) / (within[1] - within[0])
    placed = np.column_stack([vectors, _TIME_WEIGHT * has_talk * times])
    most_frames = _LOCAL_FRAMES if kit.viewer.local else _SERVED_FRAMES
    made = []
    for run in like_runs(placed, most):
        parts = sorted(like_runs(vectors[run], most_frames), key=lambda part: part.start - part.stop)
        frames = [found[run][part][most_typical(placed[run][part])].frame for part in parts]
        made.append(Chapter(_span(found[run]), frames[0], tuple(sorted(frames))))
    return made


def _pieces(kit: Kit, shot: Shot, within: Span, has_talk: bool) -> Iterator[Shot]:
    for start, end in spans.intersect([shot.span], [within]):
        count = math.ceil((end - start) / _PIECE_S) if has_talk else 1
        for a, b in pairwise(np.linspace(start, end, count + 1).tolist()):
            frames = [shot.frame] if a <= shot.frame.time_s < b else kit.view.uniform(1, (a, b))
            yield from (Shot(frame, (a, b)) for frame in frames)


def _span(group: Sequence[Shot]) -> Span:
    return group[0].span[0], group[-1].span[1]


def like_runs(vectors: Vectors, most: int) -> list[slice]:
    """Ward's clustering of neighbours only: join the pair that loses least, until few enough are left."""
    count = len(vectors)
    sums = vectors.astype(np.float32)  # of each run, in its first row
    stops, previous = list(range(1, count + 1)), list(range(-1, count - 1))

    def cost(first: int) -> float:
        if (second := stops[first]) == count:
            return math.inf
        ours, theirs = second - first, stops[second] - second
        gap = sums[first] / ours - sums[second] / theirs
        return float(gap @ gap) * ours * theirs / (ours + theirs)

    costs, firsts = np.array([cost(row) for row in range(count)]), set(range(count))
    while costs[first := int(costs.argmin())] < _NO_DIFFERENCE or len(firsts) > most:
        second = stops[first]
        firsts.remove(second)
        sums[first] += sums[second]
        stops[first], costs[second] = stops[second], math.inf
        if stops[first] < count:
            previous[stops[first]] = first
        for row in (first, previous[first]) if first else (first,):
            costs[row] = cost(row)
    return [slice(first, stops[first]) for first in sorted(firsts)]


def most_typical(vectors: Vectors) -> int:
    return int(np.square(vectors - vectors.mean(0)).sum(1).argmin())
