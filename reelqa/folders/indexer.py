"""Indexing a shelf: an estimate first, then source by source, cheapest first."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from reelqa import spans
from reelqa.answer import Coverage
from reelqa.cluster import Cluster
from reelqa.engine import Engine
from reelqa.errors import UsageError
from reelqa.folders.shelf import Entry, Shelf
from reelqa.progress import Notice, Progress
from reelqa.tools.indexing import CPU_COST
from reelqa.tools.searchable import Source, index_source
from reelqa.video.view import View

SOURCES: tuple[Source, ...] = ("frames", "speech", "text")
# Seconds of work for a second of video, with the default models on two CPU cores.
_COSTS = {"subtitles": 0.0, "frames": CPU_COST, "speech": 0.07, "text": 0.03}
_LONG_S = 60

Job = tuple[Entry, Source]


def index(shelf: Shelf, sources: Sequence[Source] = SOURCES, cluster: Cluster | None = None) -> None:
    """Videos of which only a part is in question are left to the tools, which index just that part."""
    passes = _passes(shelf, sources)
    _estimate(shelf, passes)
    for label, jobs in passes.items():
        whole = [job for job in jobs if not job[0].part]
        total_s, done_s = sum(entry.header.duration_s for entry, _ in whole), 0.0
        stop = threading.Event()
        with ThreadPoolExecutor(cluster.slots if cluster else 1) as pool:
            try:
                shelf.report(Progress(f"Indexing {label}", 0, total_s, "seconds"))
                each = pool.map if cluster else map
                index_one = partial(_index_one, shelf, cluster=cluster, stop=stop)
                for seconds in each(index_one, [job[0] for job in whole], [job[1] for job in whole]):
                    shelf.report(
                        Progress(f"Indexing {label}", done_s := done_s + seconds, total_s, "seconds")
                    )
            finally:
                stop.set()
                pool.shutdown(cancel_futures=True)
                shelf.report(Progress(f"Indexing {label}", total_s, total_s, "seconds"))


def prepare(shelf: Shelf, sources: Sequence[Source], indexed_only: bool) -> None:
    """Make the shelf ready for a search."""
    if not indexed_only:
        index(shelf, sources)
    elif not any(searched_span(shelf, entry, indexed_only) for entry in shelf):
        raise UsageError(f"Nothing in {shelf.root} is indexed yet. Run reelqa index, or drop --indexed-only.")


def coverage(shelf: Shelf, indexed_only: bool) -> Coverage | None:
    """None where nothing was left out."""
    parts = {
        source: [shelf.indexed(entry, source) if indexed_only else entry.span for entry in shelf]
        for source in SOURCES
    }
    if not shelf.undated and all(found == [entry.span for entry in shelf] for found in parts.values()):
        return None
    return Coverage(
        videos=sum(bool(searched_span(shelf, entry, indexed_only)) for entry in shelf),
        total_videos=len(shelf.entries) + len(shelf.undated),
        seconds={s: round(sum(part[1] - part[0] for part in found if part), 1) for s, found in parts.items()},
        total_s=round(sum(entry.span[1] - entry.span[0] for entry in (*shelf, *shelf.undated)), 1),
        undated=len(shelf.undated),
    )


def searched_span(shelf: Shelf, entry: Entry, indexed_only: bool) -> spans.Span | None:
    """As far as any source that holds something reaches."""
    if not indexed_only:
        return entry.span
    reached = (shelf.indexed(entry, source) for source in SOURCES if shelf.mark(entry, source).found)
    return max(filter(None, reached), default=None)


def _passes(shelf: Shelf, sources: Sequence[Source]) -> dict[str, list[Job]]:
    passes: dict[str, list[Job]] = {label: [] for label in _COSTS}
    for entry in shelf:
        for source in sources:
            if shelf.indexed(entry, source) != entry.span:
                label = "subtitles" if source == "speech" and not entry.needs_hearing else source
                passes[label].append((entry, source))
    return {label: jobs for label, jobs in passes.items() if jobs}


def _estimate(shelf: Shelf, passes: dict[str, list[Job]]) -> None:
    work_s, left_s = 0.0, dict[str, float]()
    for label, jobs in passes.items():
        for entry, source in jobs:
            seconds = spans.length(spans.subtract([entry.span], [(0, shelf.mark(entry, source).until_s)]))
            work_s += _COSTS[label] * seconds
            left_s[entry.name] = max(seconds, left_s.get(entry.name, 0))
    if work_s >= _LONG_S:
        shelf.report(
            Notice(
                f"{_roughly(sum(left_s.values()))} of video in {len(left_s)} file{'s' * (len(left_s) > 1)} "
                f"still to index: about {_roughly(work_s)} on two CPU cores. Stopping keeps what is done, "
                "and `reelqa ask --indexed-only` answers from that."
            )
        )


def _roughly(seconds: float) -> str:
    return f"{seconds / 3600:.1f} h" if seconds >= 5400 else f"{seconds / 60:.0f} min"


def _index_one(
    shelf: Shelf, entry: Entry, source: Source, cluster: Cluster | None, stop: threading.Event
) -> float:
    seconds = entry.header.duration_s
    if entry.name in shelf.entries:
        with shelf.skipping(entry.name):
            kit, recipe = shelf.open(entry), shelf.recipe(entry, source)
            if cluster:
                cluster.run(_index_there, [kit.view], source, recipe, cancel=stop)
            else:
                with closing(kit.view):
                    index_source(kit, source, recipe)
            entry.marks = kit.memory.marks(entry.video_id)
    shelf.common.meter.check_cancelled()
    return seconds


def _index_there(engine: Engine, views: Sequence[View], source: Source, recipe: str) -> None:
    index_source(engine.kit(views[0]), source, recipe)
