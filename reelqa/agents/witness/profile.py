"""From clues along the timeline to a span.

Every span on a grid is weighed by a prior and by how far the clues inside it stand out. The one chosen has
the highest expected overlap over union with the true span: wide where the clues are weak, tight where they
are strong, and never a point.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reelqa.agents.answering import softmax
from reelqa.spans import Span

Curve = NDArray[np.float64]

_CELLS = 24
_POINTS_A_CELL = 8
_FIRST, _STOP = np.triu_indices(_CELLS + 1, 1)
_LENGTH = _STOP - _FIRST
_SHARED = np.maximum(0, np.minimum.outer(_STOP, _STOP) - np.maximum.outer(_FIRST, _FIRST))
_OVERLAP = _SHARED / (np.add.outer(_LENGTH, _LENGTH) - _SHARED)

# How often each tenth of a video lies in a question's evidence, by the question's time word. Counted on 282
# NExT-GQA validation videos that no reported result uses.
_POSITION_PRIORS = {
    "none": (0.31, 0.37, 0.41, 0.43, 0.43, 0.41, 0.36, 0.33, 0.30, 0.22),
    "beginning": (0.49, 0.47, 0.31, 0.21, 0.15, 0.08, 0.06, 0.06, 0.06, 0.05),
    "middle": (0.02, 0.05, 0.09, 0.22, 0.32, 0.31, 0.24, 0.14, 0.08, 0.05),
    "end": (0.005, 0.005, 0.005, 0.01, 0.02, 0.07, 0.13, 0.24, 0.39, 0.46),
    "before": (0.32, 0.27, 0.28, 0.31, 0.30, 0.24, 0.13, 0.13, 0.11, 0.06),
    "after": (0.07, 0.11, 0.18, 0.20, 0.20, 0.23, 0.21, 0.19, 0.16, 0.13),
    "while": (0.17, 0.25, 0.30, 0.33, 0.37, 0.35, 0.32, 0.30, 0.25, 0.17),
}


def grid(scope: Span) -> Curve:
    """The times at which clues are read."""
    points = _CELLS * _POINTS_A_CELL
    return np.asarray(scope[0] + (np.arange(points) + 0.5) / points * (scope[1] - scope[0]))


def curve(times: ArrayLike, readings: ArrayLike, scope: Span) -> Curve:
    return np.asarray(np.interp(grid(scope), np.asarray(times, float), np.asarray(readings, float)))


def standardised(clue: Curve, noise: float) -> Curve:
    """In units of its own spread. Adding `noise` keeps a flat clue from being blown up."""
    return np.asarray((clue - clue.mean()) / (clue.std() + noise))


def question_prior(cue: str, scope: Span, extent: Span) -> Curve:
    """Log-weights of the spans that people mark as a question's evidence, fitted on NExT-GQA validation."""
    position = (grid(scope) - extent[0]) / (extent[1] - extent[0])
    chance = np.interp(position, np.arange(0.05, 1, 0.1), _POSITION_PRIORS[cue])
    share = np.log(_LENGTH / _CELLS)
    shorter = 3.2 + 1.08 * np.log((scope[1] - scope[0]) / 40) + 0.33 * (cue != "none")
    edges = 1.58 * (_FIRST == 0) + 1.28 * (_STOP == _CELLS) + 1.68 * (_LENGTH == _CELLS)
    return np.asarray(
        1.21 * _means(np.log(chance / (1 - chance))) - shorter * share - 0.68 * share**2 + edges
    )


def best_span(clue: Curve, scope: Span, prior: Curve | float = 0.0) -> tuple[Span, float]:
    """The span, and its expected overlap over union."""
    standing_out = _means(clue - clue.mean()) * np.sqrt(_LENGTH / _CELLS)
    expected = softmax(prior + standing_out) @ _OVERLAP
    best, cell_s = int(expected.argmax()), (scope[1] - scope[0]) / _CELLS
    return (scope[0] + int(_FIRST[best]) * cell_s, scope[0] + int(_STOP[best]) * cell_s), float(
        expected[best]
    )


def _means(clue: Curve) -> Curve:
    totals = np.concatenate([[0], clue.cumsum()])[::_POINTS_A_CELL]
    return np.asarray((totals[_STOP] - totals[_FIRST]) / (_LENGTH * _POINTS_A_CELL))
