"""Cutting a run of samples, one a second, into shots by their thumbnails."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Thumbnails = NDArray[np.float32]

_SIZE = (32, 18)
# Differences between thumbnails, in levels of 255.
_CHANGED = 12  # in the cell that changed most, so that a small object counts
_CUT = 20  # on average
_RECOLOURED = 0.25  # the share of the picture that takes other colours at a cut
# How many samples a shot holds while things move on smoothly.
_FINE_SAMPLES, _COARSE_SAMPLES = 4, 6
_STILL_SAMPLES = 6
_BACKGROUND_SAMPLES = 12  # to each side of a shot
_FEWEST_ODD_CELLS = 3


class Group(NamedTuple):
    """Positions among the samples. A shot lasts until the next one's `first`."""

    first: int
    key: int


def thumbnail(image: Image.Image) -> Thumbnails:
    return np.asarray(image.resize(_SIZE, Image.Resampling.BOX), np.float32)


def fine_groups(thumbnails: Thumbnails) -> list[Group]:
    """For short videos, where a few more key frames cost little."""
    starts, last_motion, was_still = [0], 0.0, False
    for number in range(1, len(thumbnails)):
        changed = _has_changed(thumbnails[number], thumbnails[starts[-1]])
        motion = float(np.abs(thumbnails[number] - thumbnails[number - 1]).mean())
        is_cut = motion > _CUT + 1.5 * last_motion
        if is_cut or (changed and (was_still or number - starts[-1] >= _FINE_SAMPLES)):
            starts.append(number)
        last_motion, was_still = motion, not changed
    return [Group(first, (first + end - 1) // 2) for first, end in pairwise([*starts, len(thumbnails)])]


def coarse_groups(thumbnails: Thumbnails) -> list[Group]:
    """A still run is one shot. What lies between cuts and still runs gets at least one, however brief."""
    stills = dict(_still_runs(thumbnails))
    edges = sorted({0, len(thumbnails), *stills, *stills.values(), *_cuts(thumbnails)})
    groups = []
    for start, stop in pairwise(edges):
        if stills.get(start) == stop:
            groups.append(Group(start, (start + stop - 1) // 2))
            continue
        count = max(1, round((stop - start) / _COARSE_SAMPLES))
        for first, end in pairwise(part * (stop - start) // count for part in range(count + 1)):
            groups.append(Group(start + first, start + _key(thumbnails[start:stop], first, end)))
    return groups


def _has_changed(first: Thumbnails, second: Thumbnails) -> bool:
    return bool(np.abs(first - second).mean(-1).max() > _CHANGED)


def _still_runs(thumbnails: Thumbnails) -> Iterator[tuple[int, int]]:
    start = 0
    for number in range(1, len(thumbnails) + 1):
        if number == len(thumbnails) or _has_changed(thumbnails[number], thumbnails[start]):
            if number - start >= _STILL_SAMPLES:
                yield start, number
            start = number


def _cuts(thumbnails: Thumbnails) -> Iterator[int]:
    """Changes of layout or colour well above those around them, so that a shaky camera makes none."""
    motion = np.abs(np.diff(thumbnails, axis=0)).mean((1, 2, 3))
    bins = (thumbnails // 64).astype(np.intp) @ (16, 4, 1)
    shares = np.array([np.bincount(each.ravel(), minlength=64) / each.size for each in bins])
    recoloured = np.abs(np.diff(shares, axis=0)).sum(1) / 2
    for number in np.flatnonzero(motion > _CHANGED).tolist():
        around = slice(max(0, number - 3), number + 4)
        is_rearranged = motion[number] > _CUT + 1.5 * np.median(motion[around])
        # The lower quartile, as a brief and busy scene would raise the median around its own cuts.
        if is_rearranged or recoloured[number] > _RECOLOURED + np.quantile(recoloured[around], 0.25):
            yield number + 1


def _key(scene: Thumbnails, first: int, end: int) -> int:
    """The middle sample, unless another departs from the background: a car that passes a waving tree."""
    around = scene[max(0, first - _BACKGROUND_SAMPLES) : end + _BACKGROUND_SAMPLES]
    background = np.median(around, axis=0)
    usual = np.quantile(np.abs(around - background).mean(-1), 0.75, axis=0)
    odd_cells = (np.abs(scene[first:end] - background).mean(-1) > _CHANGED + 3 * usual).sum((1, 2))
    middle = (end - first - 1) // 2
    is_fixed_view = np.median(usual) < _CHANGED / 2
    stands_out = is_fixed_view and odd_cells.max() >= _FEWEST_ODD_CELLS + 2 * odd_cells[middle]
    return first + (int(odd_cells.argmax()) if stands_out else middle)
