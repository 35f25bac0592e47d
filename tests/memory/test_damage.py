"""A damaged or tampered memory is rebuilt or refused. It never gives a wrong result or runs code."""

import io
import json
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import ormsgpack
import pytest

from reelqa.chat import Chats
from reelqa.errors import ModelError, StoreError
from reelqa.memory.results import Results
from tests.folders.footage import clip, library_of
from tests.memory.test_memory import Trap
from tests.scripted_models import ColourEmbedder


@pytest.fixture
def videos(tmp_path):
    clip(tmp_path / "videos/a.mp4", ("red", 2), ("green", 2), ("blue", 2))
    clip(tmp_path / "videos/b.mp4", ("white", 2))
    return tmp_path / "videos"


def change(database, sql, *values):
    with closing(sqlite3.connect(database)) as connection, connection:
        assert connection.execute(sql, values).rowcount


@pytest.mark.parametrize(
    "damage", [b"", b"\x01", b"\x00\x3c", bytes(12), b"\xff" * 12, b"\x55" * 12, bytes(40)]
)
def test_a_damaged_vector_is_computed_again(videos, damage):
    before = (library := library_of(videos)).search("green")
    change(library.engine.memory.store.path, "UPDATE vectors SET vector = ? WHERE rowid = 2", damage)
    library = library_of(videos)
    assert library.search("green") == before
    assert library.engine.models.embedder.images == ["green"]


def test_an_embedder_without_unit_rows_is_refused(videos):
    embedder = ColourEmbedder()
    embedder.embed_images = lambda images: 3 * ColourEmbedder().embed_images(images)
    with pytest.raises(ModelError, match="Normalise"):
        library_of(videos, embedder=embedder).index()


def test_a_timeline_that_is_damaged_or_pickled_is_rebuilt_and_the_rest_is_kept(videos, tmp_path):
    before = (library := library_of(videos)).search("green")
    np.savez(trap := io.BytesIO(), facts=np.array([Trap(str(tmp_path / "ran"))]))
    [(sound,), _] = library.engine.memory.store.read("SELECT timeline FROM videos")
    for damage in (b"", sound[:200], sound[:90] + b"\xff" * 20 + sound[110:], trap.getvalue()):
        change(library.engine.memory.store.path, "UPDATE videos SET timeline = ?", damage)
        library = library_of(videos)
        assert library.search("green") == before
        assert library.engine.models.embedder.images == []
    assert not (tmp_path / "ran").exists()


def test_a_damaged_store_is_named_and_left_alone(videos):
    path = library_of(videos).engine.memory.store.path
    path.write_bytes(damaged := b"\xff" * 100 + path.read_bytes()[100:])
    with pytest.raises(StoreError, match=r"store\.sqlite is damaged.*move it"):
        library_of(videos).search("green")
    assert path.read_bytes() == damaged


def test_a_newer_store_leaves_its_whole_folder_untouched(videos):
    (library := library_of(videos)).search("green")
    home = library.engine.memory.home
    library.engine.memory.store.read("PRAGMA user_version = 999")

    def files():
        return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}

    before = files()
    with pytest.raises(StoreError, match="newer reelqa"):
        library_of(videos)
    assert files() == before


def test_the_cache_touches_no_file_outside_its_folder(tmp_path):
    results, outside = Results(tmp_path / "cache", 10**9), tmp_path / "thesis.txt"
    outside.write_text("mine")
    results.put("key", bytes(100_000), "video")
    change(tmp_path / "cache/cache.db", "UPDATE Cache SET filename = '../thesis.txt'")
    assert results.get("key") is None
    results.evict("video")
    assert outside.read_text() == "mine"


@pytest.mark.parametrize("kind", ["pickle", "json", "msgpack"])
def test_a_chat_checkpoint_cannot_run_code(videos, tmp_path, kind):
    ran, chats = str(tmp_path / "ran"), Chats(library_of(videos / "a.mp4", agent="blind"))
    chats.ask("a", "What is red?")
    trap = {  # each is how LangGraph's serializer writes "call os.mkdir"
        "pickle": pickle.dumps(Trap(ran)),
        "json": json.dumps({"lc": 2, "type": "constructor", "id": ["os", "mkdir"], "args": [ran]}).encode(),
        "msgpack": ormsgpack.packb(ormsgpack.Ext(0, ormsgpack.packb(["os", "mkdir", ran]))),
    }[kind]
    home = chats.library.engine.memory.home
    change(home / "chats.sqlite", "UPDATE checkpoints SET type = ?, checkpoint = ?", kind, trap)
    for use in (chats.summaries, lambda: chats.turns("a"), lambda: chats.ask("a", "why?")):
        with pytest.raises(StoreError, match="damaged"):
            use()
    assert not (tmp_path / "ran").exists()
