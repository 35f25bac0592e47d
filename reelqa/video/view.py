"""The only way tools reach a video. A view can hide or reorder parts of it, and no agent can tell."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from reelqa import spans
from reelqa.errors import UsageError
from reelqa.spans import Span
from reelqa.video.timeline import Timeline

if TYPE_CHECKING:
    from PIL.Image import Image

    from reelqa.video.decode import FrameReader

T = TypeVar("T")


@dataclass(frozen=True, order=True)
class Frame:
    index: int
    time_s: float


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, from the middles of equal parts."""
    if len(items) <= count:
        return list(items)
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]


@dataclass(frozen=True, eq=False)
class View:
    name: str  # as evidence cites it
    video_id: str  # a hash of the content
    timeline: Timeline
    regions: tuple[Span, ...]  # what may be seen
    path: Path | None = None
    captions: tuple[str, ...] | None = field(default=None, repr=False)  # one a second, instead of pixels
    shuffle_seed: int | None = None

    @classmethod
    def of_file(cls, path: Path, name: str, video_id: str, timeline: Timeline) -> "View":
        return cls(name, video_id, timeline, ((0.0, timeline.duration_s),), path)

    @classmethod
    def of_captions(cls, name: str, captions: Sequence[str]) -> "View":
        """A video known only by one caption a second. Its frame indices number those seconds."""
        timeline = Timeline(np.arange(len(captions), dtype=np.float64), float(len(captions)), 0, 0)
        return cls(name, "", timeline, ((0.0, timeline.duration_s),), captions=tuple(captions))

    def only(self, visible: Iterable[Span]) -> "View":
        return replace(self, regions=tuple(spans.intersect(self.regions, visible)))

    def without(self, hidden: Iterable[Span]) -> "View":
        return replace(self, regions=tuple(spans.subtract(self.regions, hidden)))

    def blind(self) -> "View":
        return replace(self, regions=())

    def shuffled(self, seed: int) -> "View":
        """The seconds in another order, under the old times and frame numbers."""
        return replace(self, shuffle_seed=seed)

    @property
    def extent(self) -> Span:
        return (self.regions[0][0], self.regions[-1][1]) if self.regions else (0.0, 0.0)

    @property
    def key(self) -> str:
        """Tells views of one video apart."""
        return repr((self.regions, self.shuffle_seed))

    @cached_property
    def samples(self) -> list[Frame]:
        """One frame a second."""
        return self.frames()

    def frames(self, step_s: float = 1.0, within: Span | None = None) -> list[Frame]:
        """Frames on a grid through the middle of each second, so that all agents and steps share frames."""
        times = self.timeline.times_s
        found: dict[int, None] = {}
        for start, end in spans.intersect(self.regions, [within or self.extent]):
            ticks = range(math.ceil((start - 0.5) / step_s), math.ceil((end - 0.5) / step_s))
            # The frame on screen as a region opens may have been shot before it.
            first = min(int(np.searchsorted(times, start - 1e-6)), len(times) - 1)
            if times[first] >= end:
                first = self.timeline.index_at(start)
            for time_s in [0.5 + tick * step_s for tick in ticks] or [(start + end) / 2]:
                found[max(first, self.timeline.index_at(time_s))] = None
        return [Frame(index, float(times[index])) for index in found]

    def uniform(self, count: int, within: Span | None = None) -> list[Frame]:
        """Evenly spaced frames, on a finer grid only where there are fewer seconds than frames wanted."""
        frames = self.samples if within is None else self.frames(1.0, within)
        for step_s in (0.5, 0.25):
            if len(frames) < count:
                frames = self.frames(step_s, within)
        return spread(frames, count)

    def source_index(self, frame: Frame) -> int:
        """Which frame of the file supplies the pixels."""
        following = frame.index + 1
        gone_s = self.timeline.times_s[following] if following < self.timeline.frame_count else math.inf
        shown_s = self.timeline.time_of(frame.index)
        if not any(shown_s < end and start < gone_s for start, end in self.regions):
            raise UsageError(f"Frame {frame.index} is outside this view of {self.name}. Use view.frames().")
        if self.shuffle_seed is None:
            return frame.index
        nearest = int(np.abs(self._sample_times - frame.time_s).argmin())
        return self._shuffled_samples[nearest].index

    def image(self, frame: Frame, max_side: int | None = None) -> "Image":
        return self._reader.read(self.source_index(frame), max_side)

    def caption(self, frame: Frame) -> str | None:
        return None if self.captions is None else self.captions[self.source_index(frame)]

    def close(self) -> None:
        """Let go of the decoder. The next read opens it again."""
        vars(self).pop("_reader", None)

    @cached_property
    def _sample_times(self) -> "np.ndarray":
        return np.array([frame.time_s for frame in self.samples])

    @cached_property
    def _shuffled_samples(self) -> list[Frame]:
        return random.Random(self.shuffle_seed).sample(self.samples, len(self.samples))

    @cached_property
    def _reader(self) -> "FrameReader":
        from reelqa.video.decode import FrameReader

        if self.path is None:
            raise UsageError(f"{self.name} is known only by its captions. Give the video to see its frames.")
        return FrameReader(self.path, self.timeline)
