"""Means with 95% intervals. Questions about one video are correlated, so the video is the unit."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter, sub
from typing import NamedTuple

_Z = 1.959964
_T_FOR_FEW_DEGREES = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}


class Estimate(NamedTuple):
    value: float
    low: float | None  # None where the sample gives no basis for an interval
    high: float | None
    n: int


class Sample:
    """The videos of a list of questions, grouped once for all the metrics over that list."""

    def __init__(self, videos: Sequence[str]) -> None:
        self.size = len(videos)
        by_video = Counter(videos)
        # With a single video, the interval can only speak of more questions about that video.
        self._sizes = (
            [by_video[video] for video in sorted(by_video)] if len(by_video) > 1 else [1] * self.size
        )
        self._in_video_order = itemgetter(*sorted(range(self.size), key=videos.__getitem__))
        self._at_video_ends = itemgetter(0, *accumulate(self._sizes))

    def mean(self, values: Sequence[float], scale: float = 100, floor: float = -math.inf) -> Estimate:
        """A t interval on the cluster-robust variance."""
        mean, variance = self._mean_and_variance(values)
        if self.size == 1:
            return Estimate(scale * mean, None, None, 1)
        margin = self._t() * math.sqrt(variance)
        return Estimate(scale * mean, max(floor, scale * (mean - margin)), scale * (mean + margin), self.size)

    def share(self, values: Sequence[float]) -> Estimate:
        """For values from 0 to 1: Wilson's interval at the effective sample size, as percentages."""
        mean, variance = self._mean_and_variance(values)
        if variance > 1e-14 and 0 < mean < 1:  # less is rounding error
            size, quantile = mean * (1 - mean) / variance, self._t()
        else:
            size, quantile = len(self._sizes), _Z
        weight = quantile**2 / size
        centre = (mean + weight / 2) / (1 + weight)
        margin = math.sqrt(max(0.0, weight * mean * (1 - mean)) + weight**2 / 4) / (1 + weight)
        low, high = max(0.0, min(mean, centre - margin)), min(1.0, max(mean, centre + margin))
        return Estimate(100 * mean, 100 * low, 100 * high, self.size)

    def change(self, values: Sequence[float], most: float = 100) -> Estimate:
        """For differences between right and wrong answers, in points.

        A few questions may all change alike by luck, so the margin is at least Wilson's for an unseen event.
        """
        value, _, high, size = self.mean(values)
        margin = max(0.0 if high is None else high - value, 100 * _Z**2 / (size + _Z**2))
        return Estimate(value, max(-most, value - margin), min(most, value + margin), size)

    def _mean_and_variance(self, values: Sequence[float]) -> tuple[float, float]:
        count, videos = self.size, len(self._sizes)
        mean = sum(values) / count
        if count == 1:
            return mean, 0.0
        running = self._at_video_ends(list(accumulate(self._in_video_order(values), initial=0.0)))
        spread = math.dist(list(map(sub, running[1:], running)), [mean * size for size in self._sizes])
        by_video = (spread / count) * (spread / count) * videos / (videos - 1)
        # A few videos can agree by luck; never claim more than independent questions would give.
        by_question = (math.hypot(*values) ** 2 / count - mean * mean) / (count - 1)
        return mean, max(by_video, by_question)

    def _t(self) -> float:
        degrees = len(self._sizes) - 1
        series = _Z + 2.372272 / degrees + 2.822499 / degrees**2 + 2.555850 / degrees**3  # Cornish-Fisher
        return _T_FOR_FEW_DEGREES.get(degrees, series)


@lru_cache(maxsize=16)
def sample_of(videos: tuple[str, ...]) -> Sample:
    """Several families of metrics usually cover the same questions."""
    return Sample(videos)
