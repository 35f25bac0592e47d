"""The SQLite store: everything that is kept for good."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reelqa.errors import StoreError

# Migration N takes a store from version N to N + 1. Released entries never change.
MIGRATIONS: list[list[str]] = [
    [
        "CREATE TABLE videos (video_id TEXT PRIMARY KEY, timeline BLOB NOT NULL)",
        """CREATE TABLE files (
            path BLOB PRIMARY KEY, stamp TEXT NOT NULL,
            video_id TEXT NOT NULL REFERENCES videos ON DELETE CASCADE)""",
        """CREATE TABLE shots (
            video_id TEXT NOT NULL REFERENCES videos ON DELETE CASCADE, recipe TEXT NOT NULL,
            shots TEXT NOT NULL, PRIMARY KEY (video_id, recipe))""",
        """CREATE TABLE vectors (
            video_id TEXT NOT NULL REFERENCES videos ON DELETE CASCADE, model TEXT NOT NULL,
            frame_index INTEGER NOT NULL, vector BLOB NOT NULL, UNIQUE (video_id, model, frame_index))""",
        """CREATE TABLE notes (
            video_id TEXT NOT NULL REFERENCES videos ON DELETE CASCADE, kind TEXT NOT NULL,
            source TEXT NOT NULL, start_s REAL NOT NULL, end_s REAL NOT NULL, text TEXT NOT NULL,
            UNIQUE (video_id, kind, source, start_s))""",
    ],
    [
        """CREATE TABLE headers (
            video_id TEXT PRIMARY KEY REFERENCES videos ON DELETE CASCADE, duration_s REAL NOT NULL,
            needs_hearing INTEGER NOT NULL, created TEXT)""",
        """CREATE TABLE indexed (
            video_id TEXT NOT NULL REFERENCES videos ON DELETE CASCADE, recipe TEXT NOT NULL,
            until_s REAL NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (video_id, recipe))""",
        # What a path held before it was overwritten, so that forgetting the path forgets that too.
        """CREATE TABLE former_files (
            path BLOB NOT NULL, video_id TEXT NOT NULL REFERENCES videos ON DELETE CASCADE,
            PRIMARY KEY (path, video_id))""",
        """CREATE TABLE captioned (
            video_id TEXT PRIMARY KEY REFERENCES videos ON DELETE CASCADE, count INTEGER NOT NULL)""",
        "INSERT INTO captioned SELECT video_id, count(*) FROM notes WHERE kind = 'caption' GROUP BY 1",
        """CREATE TRIGGER count_captions AFTER INSERT ON notes WHEN new.kind = 'caption' BEGIN
            INSERT INTO captioned VALUES (new.video_id, 1)
            ON CONFLICT (video_id) DO UPDATE SET count = count + 1; END""",
        """CREATE TABLE worded (
            id INTEGER PRIMARY KEY, video_id TEXT NOT NULL REFERENCES videos ON DELETE CASCADE,
            member TEXT NOT NULL UNIQUE)""",
        "CREATE VIRTUAL TABLE words USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2')",
        "CREATE TRIGGER drop_words AFTER DELETE ON worded BEGIN DELETE FROM words WHERE rowid = old.id; END",
    ],
]


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


class Store:
    """One connection, shared by threads. Other processes wait their turn."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self._guarded():
            self._db = sqlite3.connect(path, timeout=60, check_same_thread=False, isolation_level=None)
            self._db.execute("PRAGMA foreign_keys = ON")
        if self.version != len(MIGRATIONS):
            self._migrate()

    @property
    def version(self) -> int:
        return int(self.read("PRAGMA user_version")[0][0])

    def read(self, sql: str, *values: Any) -> list[Any]:
        with self._guarded():
            return self._db.execute(sql, values).fetchall()

    def write(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        with self.transaction():
            self._db.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._guarded():
            if self._db.in_transaction:
                yield
                return
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    def _migrate(self) -> None:
        with self.transaction():
            version = self.version
            if version > len(MIGRATIONS):
                raise StoreError(
                    f"{self.path} was written by a newer reelqa (format {version}; this one reads up to "
                    f"{len(MIGRATIONS)}). Upgrade reelqa, or set REELQA_HOME to another folder."
                )
            for migration in MIGRATIONS[version:]:
                for statement in migration:
                    self._db.execute(statement)
            self._db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            if is_damage(error):
                raise StoreError(
                    f"The memory store {self.path} is damaged: {error}. Restore it from a backup, or move it "
                    "away: a new one will be filled from the videos."
                ) from error
            raise StoreError(
                f"The memory store {self.path} failed: {error}. Check the disk's free space and the "
                "file's permissions, or set REELQA_HOME to another folder."
            ) from error
