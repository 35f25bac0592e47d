"""Which questions a run asks, and what the agent is shown for each."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from reelqa.engine import Engine
from reelqa.errors import DataError, UsageError
from reelqa.evals.datasets import Dataset
from reelqa.evals.items import Item
from reelqa.memory.results import digest
from reelqa.records import read_mapping
from reelqa.video.view import View

ViewOf = Callable[[Item], View]


class Source(NamedTuple):
    label: str  # tells sources apart when a run resumes
    view_of: ViewOf
    missing: Sequence[str] = ()  # the videos that it lacks


def no_video() -> Source:
    return Source("none", lambda item: View.of_captions(item.video, [""]).blind())


def video_source(engine: Engine, dataset: Dataset, items: Sequence[Item], folder: Path) -> Source:
    footage, missing = dataset.locate(items, folder)
    locks: dict[Path, threading.Lock] = defaultdict(threading.Lock)

    def view_of(item: Item) -> View:
        path, clip_s = footage[item.id]
        with locks[path]:  # a new file is probed once
            view = engine.open(path, item.video)
        return _clipped(view, clip_s)

    return Source("videos", view_of, missing)


def caption_source(items: Sequence[Item], path: Path) -> Source:
    captions = read_mapping(path)
    wanted = sorted({item.video for item in items})
    present = {video: captions[video] for video in wanted if captions.get(video)}
    for video, texts in present.items():
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise DataError(f'{path}: "{video}" is not a list of texts. Give one caption for each second.')
    return Source(
        f"captions {digest(present)[:12]}",
        lambda item: _clipped(View.of_captions(item.video, present[item.video]), item.clip_s),
        [video for video in wanted if video not in present],
    )


def sample(items: Sequence[Item], limit: int | None, seed: int = 0) -> list[Item]:
    """A random `limit` of the items, in their order. A larger limit keeps those of a smaller one.

    The two questions of a consistency row count as one, and stay together.
    """
    if limit is not None and limit < 1:
        raise UsageError(f"--limit is {limit}. Give 1 or more.")
    units = [item.details.get("row", item.id) for item in items]
    kept = set(sorted(set(units), key=lambda unit: digest(seed, unit))[:limit])
    return [item for item, unit in zip(items, units, strict=True) if unit in kept]


def _clipped(view: View, clip_s: tuple[float, float] | None) -> View:
    if clip_s is None:
        return view
    if not (clip := view.only([clip_s])).regions:
        raise DataError(f"{view.name} ends before its clip starts at {clip_s[0]:g} s. Use the whole video.")
    return clip
