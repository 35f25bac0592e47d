"""The cache of whatever can be computed again: model replies and visual features."""

import hashlib
import json
import re
import shutil
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import diskcache

from reelqa.errors import StoreError
from reelqa.memory.store import is_damage

T = TypeVar("T")

_VALUE_FILE = re.compile(r"[0-9a-f]{2}[/\\][0-9a-f]{2}[/\\][0-9a-f]+\.val")
_BULKY_SHARE, _BULKY_LIFE_S = 5, 7 * 24 * 3600
_BULKY_PAST = (  # only bulky entries expire, and diskcache indexes that column
    "SELECT key FROM (SELECT key, sum(size) OVER (ORDER BY expire_time DESC) AS newer FROM Cache "
    "WHERE expire_time IS NOT NULL) WHERE newer > {room}"
)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """Never unpickles or leaves its folder, so whoever can write there still cannot do more."""

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode == diskcache.core.MODE_RAW or (mode == diskcache.core.MODE_BINARY and _is_own(filename)):
            return super().fetch(mode, filename, value, read)
        return None

    def remove(self, file_path: str) -> None:
        if _is_own(file_path):
            super().remove(file_path)

    def get(self, key: Any, raw: bool) -> Any:
        return super().get(key, raw) if raw else None


class Results:
    """Bytes by key. Past its size limit the oldest entries go. A damaged cache starts again, empty."""

    def __init__(self, folder: Path, size_limit: int) -> None:
        self.folder, self.size_limit = folder, size_limit
        self._cache: Any = None
        self._opening = threading.Lock()
        self._use(lambda _: None)

    def get(self, key: str) -> bytes | None:
        stored = self._use(lambda cache: cache.get(key, retry=True))
        # An entry cut short by a crash, or damaged on disk, is a miss.
        is_sound = isinstance(stored, bytes) and stored[:8] == _checksum(memoryview(stored)[8:])
        return stored[8:] if is_sound else None

    def put(self, key: str, value: bytes, video_id: str = "", *, bulky: bool = False) -> None:
        """Bulky entries save little time for their size, so they push out each other and not the rest."""
        room, expire = (self.size_limit // _BULKY_SHARE, _BULKY_LIFE_S) if bulky else (0, None)
        self._use(lambda cache: cache.set(key, _checksum(value) + value, expire, tag=video_id, retry=True))
        for (old,) in self._sql(_BULKY_PAST.format(room=room)) if bulky else ():
            self._use(lambda cache, old=old: cache.delete(old, retry=True))  # type: ignore[misc]

    def evict(self, video_id: str) -> None:
        self._use(lambda cache: cache.evict(video_id, retry=True))

    def size_bytes(self) -> int:
        return int(self._use(lambda cache: cache.volume()))

    def sizes_by_video(self) -> dict[str, int]:
        return dict(self._sql("SELECT tag, sum(size + coalesce(length(value), 0)) FROM Cache GROUP BY tag"))

    def scrub(self) -> None:
        """Leave no trace of evicted entries in the files."""
        self._sql("VACUUM")
        self._sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def repair(self) -> bool:
        """Whether anything had to be dropped."""
        if self._sql("PRAGMA integrity_check") != [("ok",)]:
            self._discard(self._cache)
            return True
        keys = [key for (key,) in self._sql("SELECT key FROM Cache")]
        spoiled = [key for key in keys if self.get(key) is None]
        self._use(lambda cache: [cache.delete(key, retry=True) for key in spoiled])
        return bool(spoiled)

    def _sql(self, statement: str) -> list[Any]:
        def run(_: Any) -> list[Any]:
            with closing(sqlite3.connect(self.folder / diskcache.core.DBNAME, timeout=60)) as database:
                return database.execute(statement).fetchall()

        return self._use(run)

    def _use(self, action: Callable[[Any], T]) -> T:
        cache = None
        try:
            try:
                return action(cache := self._open())
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
                self._discard(cache)
                return action(self._open())
        except (OSError, sqlite3.Error) as error:
            raise StoreError(
                f"The cache {self.folder} failed: {error}. Check the disk's free space and the folder's "
                "permissions, or delete that folder: it will be rebuilt."
            ) from error

    def _open(self) -> Any:
        with self._opening:
            if self._cache is None:
                self._cache = diskcache.Cache(
                    str(self.folder), disk=_BytesOnly, size_limit=self.size_limit, tag_index=True
                )
            return self._cache

    def _discard(self, damaged: Any) -> None:
        with self._opening:
            if self._cache is damaged:  # else another thread has replaced it
                if damaged is not None:
                    damaged.close()
                self._cache = None
                shutil.rmtree(self.folder, ignore_errors=True)


def _is_own(filename: object) -> bool:
    return bool(_VALUE_FILE.fullmatch(str(filename)))


def _checksum(value: bytes | memoryview) -> bytes:
    return hashlib.sha256(value).digest()[:8]
