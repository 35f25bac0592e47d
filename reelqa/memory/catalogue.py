"""Which of many videos are worth searching, found without reading each one's rows."""

import json
import re
import threading
from collections.abc import Callable, Collection

from reelqa.memory.home import Memory
from reelqa.memory.results import digest
from reelqa.memory.vectors import VectorIndex
from reelqa.models.protocols import Vectors

TAG = "catalogue"  # in the cache, in place of a video's id
_ROWS_SEARCHED = 1024
_MOST_WORDS = 64


class Catalogue:
    """The vectors of a folder's members, in one index that lives in the cache and is rebuilt if lost.

    A member is one state of one video: when the video gains rows, it is a new member.
    """

    def __init__(self, memory: Memory, key: str) -> None:
        self._results, self._key, self._lock = memory.results, key, threading.Lock()
        self._labels: dict[str, int] = {}
        self._index = VectorIndex()
        if stored := self._results.get(key):
            labels, _, index = stored.partition(b"\n")
            self._labels, self._index = json.loads(labels), VectorIndex.from_bytes(index)

    @classmethod
    def named(cls, memory: Memory, *name: object) -> "Catalogue":
        key = digest(TAG, *name)
        return memory.recent_catalogues.get(key, lambda: cls(memory, key))

    def best(
        self, members: Collection[str], vectors_of: Callable[[str], Vectors], query: Vectors, count: int
    ) -> list[str]:
        """The members with the nearest vectors. `vectors_of` is asked only about new ones."""
        with self._lock:
            if self._labels.keys() != set(members):
                self._update(members, vectors_of)
            names = {label: member for member, label in self._labels.items()}
            return [names[label] for label in dict.fromkeys(self._index.search(query, _ROWS_SEARCHED))][
                :count
            ]

    def _update(self, members: Collection[str], vectors_of: Callable[[str], Vectors]) -> None:
        if self._index.is_outgrown:
            self._labels, self._index = {}, VectorIndex()
        self._index.remove([self._labels.pop(member) for member in self._labels.keys() - set(members)])
        first = max(self._labels.values(), default=-1) + 1
        new = dict(enumerate((member for member in members if member not in self._labels), first))
        self._index.add((label, vectors_of(member)) for label, member in new.items())
        self._labels |= {member: label for label, member in new.items()}
        data = json.dumps(self._labels).encode() + b"\n" + self._index.to_bytes()
        if len(data) < self._results.size_limit / 2:  # else it would evict everything, itself included
            self._results.put(self._key, data, TAG)


def keep_words(memory: Memory, video_id: str, member: str, text: str) -> None:
    with memory.store.transaction():
        memory.store.write("DELETE FROM worded WHERE member = ?", [(member,)])
        memory.store.write("INSERT INTO worded (video_id, member) VALUES (?, ?)", [(video_id, member)])
        memory.store.write("INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)", [(text,)])


def best_by_words(memory: Memory, members: Collection[str], query: str, count: int) -> list[str]:
    """By BM25, which finds the names and numbers that a vector blurs."""
    words = " OR ".join(f'"{word}"' for word in re.findall(r"[^\W_]+", query)[:_MOST_WORDS])
    rows = memory.store.read(
        "SELECT member FROM words JOIN worded ON id = words.rowid WHERE words MATCH ? "
        "AND +member IN (SELECT value FROM json_each(?)) ORDER BY rank, member LIMIT ?",
        *(words, json.dumps(list(members)), count),
    )
    return [member for (member,) in rows]
