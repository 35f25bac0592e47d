"""The cache of whatever can be computed again: model replies and visual features."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import diskcache

from reelqa.errors import StoreError


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """Never unpickles, so whoever can write the folder still cannot run code."""

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        return None if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, filename, value, read)

    def get(self, key: Any, raw: bool) -> Any:
        return super().get(key, raw) if raw else None


class Results:
    """Bytes by key. Past its size limit the oldest entries go."""

    def __init__(self, folder: Path, size_limit: int) -> None:
        self.folder = folder
        with self._guarded():
            self._cache = diskcache.Cache(str(folder), disk=_BytesOnly, size_limit=size_limit, tag_index=True)

    def get(self, key: str) -> bytes | None:
        with self._guarded():
            stored = self._cache.get(key, retry=True)
        # An entry cut short by a crash, or damaged on disk, is a miss.
        return stored[8:] if isinstance(stored, bytes) and stored[:8] == _checksum(stored[8:]) else None

    def put(self, key: str, value: bytes, video_id: str = "") -> None:
        with self._guarded():
            self._cache.set(key, _checksum(value) + value, tag=video_id, retry=True)

    def size_bytes(self) -> int:
        return int(self._cache.volume())

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise StoreError(
                f"The cache {self.folder} failed: {error}. Check the disk's free space; if the cache is "
                "damaged, delete that folder, and it will be rebuilt."
            ) from error


def _checksum(value: bytes) -> bytes:
    return hashlib.sha256(value).digest()[:8]
