import os
import shutil
import sqlite3

import diskcache
import numpy as np
import pytest

from reelqa.errors import StoreError
from reelqa.memory import store, vectors
from reelqa.memory.home import Memory
from reelqa.memory.results import Results


def test_a_video_is_known_by_its_content(tmp_path, colours):
    memory = Memory(tmp_path / "home", 1)
    copy = tmp_path / "renamed.mp4"
    shutil.copy(colours, copy)
    video_id = memory.identify(colours)[0]
    assert memory.identify(copy)[0] == video_id

    before, data = copy.stat(), bytearray(copy.read_bytes())
    data[data.index(b"Lavf")] = ord("X")
    copy.write_bytes(data)
    os.utime(copy, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert memory.identify(copy)[0] != video_id


def test_a_store_from_a_newer_release_is_refused_untouched(tmp_path):
    path = tmp_path / "store.sqlite"
    sqlite3.connect(path).execute("PRAGMA user_version = 999").connection.close()
    before = path.read_bytes()
    with pytest.raises(StoreError, match="newer reelqa"):
        store.Store(path)
    assert path.read_bytes() == before


def test_migrations_keep_data_and_a_failed_one_changes_nothing(tmp_path, monkeypatch):
    path, released = tmp_path / "store.sqlite", list(store.MIGRATIONS)
    store.Store(path).write("INSERT INTO videos (video_id, timeline) VALUES (?, ?)", [("a", b"")])
    monkeypatch.setattr(store, "MIGRATIONS", [*released, ["CREATE TABLE extra (x)", "not SQL"]])
    with pytest.raises(StoreError):
        store.Store(path)
    monkeypatch.setattr(store, "MIGRATIONS", [*released, ["CREATE TABLE extra (x)"]])
    migrated = store.Store(path)
    assert migrated.version == len(released) + 1
    assert migrated.read("SELECT video_id FROM videos") == [("a",)]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_the_cache_never_unpickles(tmp_path):
    diskcache.Cache(str(tmp_path / "cache")).set("key", Trap(str(tmp_path / "ran")))
    assert Results(tmp_path / "cache", 10**9).get("key") is None
    assert not (tmp_path / "ran").exists()


def test_a_damaged_cache_entry_is_a_miss(tmp_path):
    results = Results(tmp_path, 10**9)
    results.put("key", bytes(100_000))
    assert results.get("key") == bytes(100_000)
    [file] = tmp_path.rglob("*.val")
    file.write_bytes(file.read_bytes()[:500])
    assert results.get("key") is None


@pytest.mark.parametrize("with_faiss", [True, False])
def test_nearest_gives_no_more_rows_than_there_are(monkeypatch, with_faiss):
    monkeypatch.setattr(vectors, "_FAISS_IS_SAFE", with_faiss and vectors._FAISS_IS_SAFE)
    hits = vectors.nearest(np.eye(3, dtype=np.float32), np.array([0.25, 0.75, 0.5], np.float32), 10)
    assert hits == [(1, 0.75), (2, 0.5), (0, 0.25)]
