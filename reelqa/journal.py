"""A JSON Lines file of finished work, which a kill cannot spoil and a later run can continue."""

import json
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from reelqa.errors import DataError, StoreError, UsageError

Row = dict[str, Any]  # always holds an "id"


class Journal:
    """Made by `open_journal`. Of several rows with one id, the last counts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows = read_journal(path)
        self._lock = threading.Lock()
        self.rewrite(self.rows)  # drops a line that a kill cut short

    def append(self, row: Row) -> None:
        with self._lock, using(self.path):
            size = self.path.stat().st_size
            try:
                with self.path.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(row) + "\n")
            except OSError:
                os.truncate(self.path, size)  # on a full disk, half a line would spoil the next one
                raise
            self.rows[row["id"]] = row

    def rewrite(self, ids: Iterable[str]) -> None:
        """Leave one line for each of these ids, in this order, and no others."""
        with self._lock:
            self.rows = {id_: self.rows[id_] for id_ in ids if id_ in self.rows}
            replace_file(self.path, "".join(json.dumps(row) + "\n" for row in self.rows.values()))


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Only one process at a time may hold a journal."""
    lock = filelock.FileLock(path.with_name(f".{path.name}.lock"), blocking=False)
    with using(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise UsageError(f"Another run is writing {path}. Wait for it, or use another --out.") from None
    try:
        yield Journal(path)
    finally:
        lock.release()


def read_journal(path: Path) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    if not path.exists():
        return rows
    with using(path), path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                row = json.loads(line)
                rows[row["id"]] = row
            except (ValueError, KeyError, TypeError) as error:
                is_cut_short = not line.endswith(b"\n") and line[:7] == b'{"id": '[: len(line)]
                if line.strip() and not is_cut_short:
                    raise DataError(
                        f"{path}, line {number}: not a result that reelqa wrote. "
                        "Delete that line, or use another --out."
                    ) from error
    return rows


def replace_file(path: Path, text: str) -> None:
    """After a kill the file holds the old text or the new, never part of either."""
    draft = path.with_name(f".{path.name}.new")
    with using(path):
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def using(path: Path) -> Iterator[None]:
    """Turns a failed read or write into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot use {path}: {error.strerror}. Check the path and free space.") from error
