"""Deciding when, and in which part of the picture, on-screen text is worth reading again."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Grey = NDArray[np.int16]
Cells = NDArray[np.bool_]

_GRID = (80, 45)
_CELL = 8
_CHANGED = 32  # levels of 255: above sensor and codec noise, below faint lettering
_RESTLESS_S = 5  # how long a part that kept moving is taken for footage, not for a slide
_FOOTAGE_STEP_S = 5
# Reading is paid for in whole frames, from an allowance that grows with each sample.
_EARNED, _MOST_SAVED, _LEAST_COST = 0.2, 20.0, 0.1


@dataclass(frozen=True)
class Area:
    """A box in fractions of the picture."""

    left: float
    top: float
    right: float
    bottom: float

    def touches(self, other: "Area") -> bool:
        is_level = self.top < other.bottom and other.top < self.bottom
        return is_level and self.left < other.right and other.left < self.right

    def union(self, other: "Area") -> "Area":
        return Area(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )


WHOLE = Area(0, 0, 1, 1)


def glance(image: Image.Image) -> Grey:
    size = (_GRID[0] * _CELL, _GRID[1] * _CELL)
    return np.asarray(image.convert("L").resize(size, Image.Resampling.BOX, reducing_gap=1), np.int16)


class Watcher:
    """A change that holds still is read at once; what keeps moving is read every few seconds."""

    def __init__(self) -> None:
        self._as_read: Grey | None = None
        self._motions: deque[Cells] = deque(maxlen=3)
        self._restless_until_s = np.zeros(_GRID[::-1])
        self._footage_read_s = 0.0
        self._allowance = _MOST_SAVED

    def area_to_read(self, time_s: float, now: Grey, upcoming: Grey) -> Area | None:
        """Call it for each sample in order, with the picture of a second later. The area counts as read."""
        moving = _differences(now, upcoming)
        self._motions.append(_grown(moving))
        if len(self._motions) == self._motions.maxlen:
            self._restless_until_s[_grown(np.logical_and.reduce(self._motions))] = time_s + _RESTLESS_S
        self._allowance = min(_MOST_SAVED, self._allowance + _EARNED)
        if self._as_read is None:
            self._as_read, self._footage_read_s = now.copy(), time_s
            return WHOLE
        unread = _differences(now, self._as_read)
        is_due = time_s - self._footage_read_s >= _FOOTAGE_STEP_S - 0.5
        if not is_due and moving.any():
            unread &= ~self._motions[-1] & (self._restless_until_s <= time_s)
        if not unread.any() or self._allowance < 1:
            return None
        if is_due:
            self._footage_read_s = time_s
        rows, columns = np.nonzero(_grown(unread))
        left, top, right, bottom = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        pixels = np.s_[top * _CELL : bottom * _CELL, left * _CELL : right * _CELL]
        self._as_read[pixels] = now[pixels]
        self._allowance -= max(_LEAST_COST, (right - left) * (bottom - top) / unread.size)
        return Area(left / _GRID[0], top / _GRID[1], right / _GRID[0], bottom / _GRID[1])


def _differences(first: Grey, second: Grey) -> Cells:
    changed = np.abs(first - second) > _CHANGED
    return np.asarray(changed.reshape(_GRID[1], _CELL, -1).any(1).reshape(*_GRID[::-1], _CELL).any(2))


def _grown(cells: Cells) -> Cells:
    padded = np.pad(cells, 1)
    taller = padded[:-2] | padded[1:-1] | padded[2:]
    return taller[:, :-2] | taller[:, 1:-1] | taller[:, 2:]
