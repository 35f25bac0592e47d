"""The memory folder: videos known by content, and what was derived from each."""

import json
import os
import statistics
import threading
import zipfile
import zlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from reelqa.errors import ModelError, StoreError, VideoError
from reelqa.memory.results import Results
from reelqa.memory.store import Store
from reelqa.models.protocols import Vectors
from reelqa.video.files import content_id
from reelqa.video.timeline import Timeline

T = TypeVar("T")
ShotRow = tuple[int, float, float]  # key frame's index, start, end
NoteRow = tuple[float, float, str]  # start, end, text

_UNIT_TOLERANCE = 0.02  # allows for a model that normalises in 16 bits

KEEP_MARK = (
    "INSERT INTO indexed VALUES (?, ?, ?, ?) ON CONFLICT (video_id, recipe) DO UPDATE "
    "SET until_s = excluded.until_s, count = excluded.count WHERE excluded.until_s > until_s"
)


class Mark(NamedTuple):
    until_s: float = 0.0
    found: int = 0  # shots or passages


def place_and_stamp(path: Path) -> tuple[bytes, str]:
    """Where a file really is, and a text that changes when the file does."""
    try:
        facts = path.stat()
    except OSError as error:
        raise VideoError(f"{path} cannot be opened: {error.strerror}. Check the path.") from error
    # The change time catches a file that was overwritten with its modification time kept.
    return os.fsencode(os.path.realpath(path)), f"{facts.st_size}/{facts.st_mtime_ns}/{facts.st_ctime_ns}"


def sound_vectors(rows: Sequence[tuple[int, bytes]]) -> dict[int, Vectors]:
    """Those of the usual size and of unit length, which damage to their bytes would hardly leave."""
    size = statistics.mode(len(data) for _, data in rows) if rows else 0
    whole = {key: data for key, data in rows if len(data) == size and isinstance(data, bytes)}
    if not (whole and size) or size % 2:
        return {}
    with np.errstate(invalid="ignore"):
        vectors = np.frombuffer(b"".join(whole.values()), "<f2").reshape(len(whole), -1).astype(np.float32)
        is_sound = np.abs(np.linalg.norm(vectors, axis=1) - 1) < _UNIT_TOLERANCE
    return {key: vector for key, vector, sound in zip(whole, vectors, is_sound, strict=True) if sound}


class Recent:
    """A few values that stay in this process between questions."""

    def __init__(self, most: int) -> None:
        self._values: dict[Hashable, Any] = {}
        self._most, self._lock = most, threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        value: T | None = self._values.get(key)
        value = make() if value is None else value
        with self._lock:
            self._values.pop(key, None)
            self._values[key] = value
            if len(self._values) > self._most:
                del self._values[next(iter(self._values))]
        return value

    def clear(self) -> None:
        with self._lock:
            self._values.clear()


class Memory:
    def __init__(self, home: Path, cache_gb: float) -> None:
        self.home = home.expanduser()
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(
                f"The memory folder {home} cannot be made: {error.strerror}. "
                "Set REELQA_HOME to a writable folder."
            ) from error
        self.store = Store(self.home / "store.sqlite")
        self.results = Results(self.home / "cache", int(cache_gb * 1e9))
        self.recent_shots, self.recent_catalogues = Recent(16), Recent(6)

    def identify(self, path: Path) -> tuple[str, Timeline]:
        """The content id and timeline of a file, which is read only if it changed."""
        place, stamp = place_and_stamp(path)
        known = self.store.read("SELECT video_id FROM files WHERE path = ? AND stamp = ?", place, stamp)
        video_id = known[0][0] if known else content_id(path)
        if (timeline := self.timeline(video_id)) is None:
            from reelqa.video.probe import probe

            timeline = probe(path)
            self.store.write(
                "INSERT INTO videos VALUES (?, ?) ON CONFLICT DO UPDATE SET timeline = excluded.timeline",
                [(video_id, timeline.to_bytes())],
            )
        if not known:
            with self.store.transaction():
                self.store.write(
                    "INSERT OR IGNORE INTO former_files SELECT path, video_id FROM files "
                    "WHERE path = ? AND video_id != ?",
                    [(place, video_id)],
                )
                self.store.write("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", [(place, stamp, video_id)])
        return video_id, timeline

    def timeline(self, video_id: str) -> Timeline | None:
        """None if it is not stored, or is damaged."""
        stored = self.store.read("SELECT timeline FROM videos WHERE video_id = ?", video_id)
        try:
            return Timeline.from_bytes(stored[0][0]) if stored else None
        except (ValueError, KeyError, TypeError, EOFError, OSError, zipfile.BadZipFile, zlib.error):
            return None

    def shots(self, video_id: str, recipe: str) -> list[ShotRow] | None:
        rows = self.store.read("SELECT shots FROM shots WHERE video_id = ? AND recipe = ?", video_id, recipe)
        return [tuple(shot) for shot in json.loads(rows[0][0])] if rows else None

    def keep_shots(self, video_id: str, recipe: str, shots: list[ShotRow]) -> None:
        self.store.write(
            "INSERT OR REPLACE INTO shots VALUES (?, ?, ?)", [(video_id, recipe, json.dumps(shots))]
        )

    def vectors(self, video_id: str, model: str, frame_indices: list[int]) -> dict[int, Vectors]:
        """A damaged one is left out, so that it is computed again."""
        rows = self.store.read(
            "SELECT frame_index, vector FROM vectors WHERE video_id = ? AND model = ? "
            "AND frame_index IN (SELECT value FROM json_each(?))",
            *(video_id, model, json.dumps(frame_indices)),
        )
        return sound_vectors(rows)

    def keep_vectors(self, video_id: str, model: str, vectors: Mapping[int, Vectors]) -> None:
        rows = [(video_id, model, index, vector.astype("<f2").tobytes()) for index, vector in vectors.items()]
        if len(sound_vectors([row[2:] for row in rows])) < len(rows):
            raise ModelError(f"The embedder {model} gave vectors whose length is not 1. Normalise its rows.")
        self.store.write("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)

    def notes(self, video_id: str, kind: str, source: str) -> list[NoteRow]:
        """Text about moments, such as captions. `source` names the model and prompt that wrote it."""
        return self.store.read(
            "SELECT start_s, end_s, text FROM notes WHERE (video_id, kind, source) = (?, ?, ?) ORDER BY 1",
            *(video_id, kind, source),
        )

    def keep_notes(self, video_id: str, kind: str, source: str, notes: list[NoteRow]) -> None:
        rows = [(video_id, kind, source, *note) for note in notes]
        self.store.write("INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?, ?)", rows)

    def captions(self, video_id: str) -> list[tuple[float, float, str, str]]:
        """The start, end, text and a source of every remembered caption, whichever model wrote it."""
        return self.store.read(
            "SELECT start_s, end_s, text, min(source) FROM notes WHERE (video_id, kind) = (?, 'caption') "
            "GROUP BY 1, 2, 3 ORDER BY 1, 2, 3",
            video_id,
        )

    def caption_count(self, video_id: str) -> int:
        return sum(
            row[0] for row in self.store.read("SELECT count FROM captioned WHERE video_id = ?", video_id)
        )

    def marks(self, video_id: str) -> dict[str, Mark]:
        """How far each source of a video is indexed, by recipe."""
        rows = self.store.read("SELECT recipe, until_s, count FROM indexed WHERE video_id = ?", video_id)
        return {recipe: Mark(until_s, count) for recipe, until_s, count in rows}

    def keep_mark(self, video_id: str, recipe: str, mark: Mark) -> None:
        self.store.write(KEEP_MARK, [(video_id, recipe, *mark)])
