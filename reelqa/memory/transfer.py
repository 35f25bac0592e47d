"""One video's rows as plain values, to carry them between stores."""

from typing import Any

from reelqa.memory.home import KEEP_MARK
from reelqa.memory.store import Store

Rows = dict[str, list[Any]]

_INSERTS = {
    "videos": "INSERT OR IGNORE INTO videos VALUES (?, ?)",
    "shots": "INSERT OR IGNORE INTO shots VALUES (?, ?, ?)",
    "vectors": "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?, ?)",
    "notes": "INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?, ?)",
    "indexed": KEEP_MARK,
}


def rows_of(store: Store, video_id: str) -> Rows:
    with store.transaction():
        return {
            table: store.read(f"SELECT * FROM {table} WHERE video_id = ?", video_id) for table in _INSERTS
        }


def merge(store: Store, rows: Rows) -> None:
    """All or nothing, and safe to repeat."""
    with store.transaction():
        for table, statement in _INSERTS.items():
            store.write(statement, rows[table])
