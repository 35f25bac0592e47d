"""Listing, exporting, checking and forgetting what the memory holds."""

import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from reelqa.errors import UsageError
from reelqa.memory import catalogue
from reelqa.memory.home import Memory, sound_vectors
from reelqa.video.files import content_id, find_videos

_EXPORTED = ("caption", "speech", "subtitles", "text", "frame-text")


class Remembered(BaseModel):
    video_id: str
    paths: list[str]  # where it was last seen
    present: bool  # whether any of them can be reached now
    duration_s: float
    vectors: int
    notes: dict[str, int]  # by kind
    stored_bytes: int
    cached_bytes: int


def remembered(memory: Memory) -> list[Remembered]:
    read, cached = memory.store.read, memory.results.sizes_by_video()
    videos = []
    for video_id, timeline_bytes in read("SELECT video_id, length(timeline) FROM videos"):
        [(vectors, vector_bytes)] = read(
            "SELECT count(*), total(length(vector)) FROM vectors WHERE video_id = ?", video_id
        )
        notes = read(
            "SELECT kind, count(*), total(length(text)) FROM notes WHERE video_id = ? GROUP BY kind", video_id
        )
        paths = _paths(memory, video_id)
        video = Remembered(
            video_id=video_id,
            paths=paths,
            present=any(map(os.path.isfile, paths)),
            duration_s=_duration_s(memory, video_id),
            vectors=vectors,
            notes={kind: count for kind, count, _ in notes if kind in _EXPORTED},
            stored_bytes=int(timeline_bytes + vector_bytes + sum(size for *_, size in notes)),
            cached_bytes=cached.get(video_id, 0),
        )
        videos.append(video)
    return sorted(videos, key=lambda video: (not video.paths, video.paths, video.video_id))


def export(memory: Memory, video_ids: Collection[str] | None = None) -> Iterator[dict[str, Any]]:
    """For each video, all the words that are kept of it, and its shots."""
    read = memory.store.read
    for video_id in sorted(_all(memory) if video_ids is None else video_ids):
        notes = read(
            "SELECT kind, source, start_s, end_s, text FROM notes WHERE video_id = ? ORDER BY 3, 1, 2",
            video_id,
        )
        shots = {
            tuple(shot)
            for (stored,) in read("SELECT shots FROM shots WHERE video_id = ?", video_id)
            for shot in json.loads(stored)
        }
        yield {
            "video_id": video_id,
            "paths": _paths(memory, video_id),
            "duration_s": _duration_s(memory, video_id),
            "shots": [
                dict(zip(("frame_index", "start_s", "end_s"), shot, strict=True)) for shot in sorted(shots)
            ],
            "notes": [
                dict(zip(("kind", "source", "start_s", "end_s", "text"), note, strict=True))
                for note in notes
                if note[0] in _EXPORTED and note[-1]
            ],
        }


def check(memory: Memory) -> tuple[list[str], list[str]]:
    """What was repaired, and what could not be."""
    store = memory.store
    repaired = ["Dropped damaged entries from the cache."] if memory.results.repair() else []
    faults = [message for (message,) in store.read("PRAGMA integrity_check") if message != "ok"]
    faults += [f"A row of {row[0]} belongs to no video." for row in store.read("PRAGMA foreign_key_check")]
    if faults:
        return repaired, faults
    for video_id in _all(memory):
        if memory.timeline(video_id) is None:
            faults.append(
                f"The timeline of {video_id[:12]} is damaged. It is rebuilt when the video is next used; "
                f"if the video is gone, run: reelqa memory forget {video_id[:12]}"
            )
    dropped: Counter[str] = Counter()
    for video_id, model in store.read("SELECT DISTINCT video_id, model FROM vectors"):
        rows = store.read(
            "SELECT rowid, vector FROM vectors WHERE (video_id, model) = (?, ?)", video_id, model
        )
        if damaged := dict(rows).keys() - sound_vectors(rows).keys():
            store.write("DELETE FROM vectors WHERE rowid = ?", [(row,) for row in damaged])
            dropped[model] += len(damaged)
    return repaired + [
        f"Dropped {count} damaged vectors of {model}." for model, count in dropped.items()
    ], faults


def videos_at(memory: Memory, target: Path | str) -> set[str]:
    """The videos that a file or folder holds or once held, or the one whose id starts so."""
    path, read = Path(target).expanduser(), memory.store.read
    place = os.fsencode(os.path.realpath(path))
    folder = place.rstrip(os.fsencode(os.sep)) + os.fsencode(os.sep)
    known = read("SELECT path, video_id FROM files UNION SELECT path, video_id FROM former_files")
    found = {video_id for seen, video_id in known if seen == place or seen.startswith(folder)}
    # A file may have been moved, copied or linked here since it was last seen.
    stamps = dict(read("SELECT path, stamp FROM files"))
    sizes = {int(stamp.partition("/")[0]) for stamp in stamps.values()}
    for file in find_videos(path) if path.is_dir() else [path]:
        with suppress(OSError):
            if file.stat().st_size in sizes:
                found.add(content_id(file))
    if not found and re.fullmatch("[0-9a-f]{8,64}", str(target)):
        found = {video_id for video_id in _all(memory) if video_id.startswith(str(target))}
    if not (found := found & set(_all(memory))):
        raise UsageError(f"Nothing is remembered of {target}. See what is: reelqa memory list")
    return found


def drop(memory: Memory, video_ids: Collection[str]) -> None:
    """The store goes last: after a crash the video is still listed, and can be forgotten again."""
    for tag in (*video_ids, catalogue.TAG):
        memory.results.evict(tag)
    memory.store.write("DELETE FROM videos WHERE video_id = ?", [(video_id,) for video_id in video_ids])
    memory.recent_shots.clear()
    memory.recent_catalogues.clear()


def forget(memory: Memory, video_ids: Collection[str]) -> None:
    """Drop these videos, and leave none of their words in the files' free space."""
    drop(memory, video_ids)
    memory.results.scrub()
    memory.store.write("INSERT INTO words (words) VALUES ('rebuild')", [()])
    memory.store.read("VACUUM")


def _all(memory: Memory) -> list[str]:
    return [video_id for (video_id,) in memory.store.read("SELECT video_id FROM videos")]


def _paths(memory: Memory, video_id: str) -> list[str]:
    rows = memory.store.read("SELECT path FROM files WHERE video_id = ? ORDER BY path", video_id)
    return [os.fsdecode(path) for (path,) in rows]


def _duration_s(memory: Memory, video_id: str) -> float:
    rows = memory.store.read("SELECT duration_s FROM headers WHERE video_id = ?", video_id)
    if rows:
        return float(rows[0][0])
    return timeline.duration_s if (timeline := memory.timeline(video_id)) else 0.0
