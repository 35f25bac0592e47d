"""The memory folder: videos known by content, and what was derived from each."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from reelqa.errors import StoreError, VideoError
from reelqa.memory.results import Results
from reelqa.memory.store import Store
from reelqa.models.protocols import Vectors
from reelqa.video.files import content_id
from reelqa.video.timeline import Timeline

ShotRow = tuple[int, float, float]  # key frame's index, start, end
NoteRow = tuple[float, float, str]  # start, end, text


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

    def identify(self, path: Path) -> tuple[str, Timeline]:
        """The content id and timeline of a file, which is read only if it changed."""
        try:
            facts = path.stat()
        except OSError as error:
            raise VideoError(f"{path} cannot be opened: {error.strerror}. Check the path.") from error
        # The change time catches a file that was overwritten with its modification time kept.
        stamp = f"{facts.st_size}/{facts.st_mtime_ns}/{facts.st_ctime_ns}"
        place = os.fsencode(path.resolve())
        known = self.store.read("SELECT video_id FROM files WHERE path = ? AND stamp = ?", place, stamp)
        video_id = known[0][0] if known else content_id(path)
        if stored := self.store.read("SELECT timeline FROM videos WHERE video_id = ?", video_id):
            timeline = Timeline.from_bytes(stored[0][0])
        else:
            from reelqa.video.probe import probe

            timeline = probe(path)
            self.store.write("INSERT OR IGNORE INTO videos VALUES (?, ?)", [(video_id, timeline.to_bytes())])
        if not known:
            self.store.write("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", [(place, stamp, video_id)])
        return video_id, timeline

    def shots(self, video_id: str, recipe: str) -> list[ShotRow] | None:
        rows = self.store.read("SELECT shots FROM shots WHERE video_id = ? AND recipe = ?", video_id, recipe)
        return [tuple(shot) for shot in json.loads(rows[0][0])] if rows else None

    def keep_shots(self, video_id: str, recipe: str, shots: list[ShotRow]) -> None:
        self.store.write(
            "INSERT OR REPLACE INTO shots VALUES (?, ?, ?)", [(video_id, recipe, json.dumps(shots))]
        )

    def vectors(self, video_id: str, model: str, frame_indices: list[int]) -> dict[int, Vectors]:
        rows = self.store.read(
            "SELECT frame_index, vector FROM vectors WHERE video_id = ? AND model = ? "
            "AND frame_index IN (SELECT value FROM json_each(?))",
            *(video_id, model, json.dumps(frame_indices)),
        )
        return {index: np.frombuffer(vector, "<f2").astype(np.float32) for index, vector in rows}

    def keep_vectors(self, video_id: str, model: str, vectors: Mapping[int, Vectors]) -> None:
        rows = [(video_id, model, index, vector.astype("<f2").tobytes()) for index, vector in vectors.items()]
        self.store.write("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?, ?)", rows)

    def notes(self, video_id: str, kind: str, source: str) -> list[NoteRow]:
        """Text about moments, such as captions. `source` names the model and prompt that wrote it."""
        return self.store.read(
            "SELECT start_s, end_s, text FROM notes WHERE (video_id, kind, source) = (?, ?, ?) ORDER BY 1",
            *(video_id, kind, source),
        )

    def keep_notes(self, video_id: str, kind: str, source: str, notes: list[NoteRow]) -> None:
        rows = [(video_id, kind, source, *note) for note in notes]
        self.store.write("INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?, ?)", rows)
