import json
import os
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from reelqa.chat import Chats
from reelqa.cli import app
from reelqa.errors import UsageError
from reelqa.memory import catalogue, upkeep, vectors
from reelqa.memory.home import Memory
from reelqa.memory.results import Results
from reelqa.models.protocols import Prompt
from reelqa.tools import caption
from tests.folders.footage import clip, library_of
from tests.scripted_models import ScriptedChat

RELEASED_STORES = sorted(Path(__file__).parent.glob("format-*.sqlite"))


def memory_command(*arguments):
    return CliRunner().invoke(app, ["memory", *map(str, arguments)], catch_exceptions=False)


def test_forget_leaves_nothing_of_a_video_and_keeps_the_others(tmp_path):
    secret = clip(tmp_path / "secret.mp4", ("red", 3), said="The zebra sleeps.")
    clip(tmp_path / "other.mp4", ("blue", 3))
    library = library_of(tmp_path, model=ScriptedChat(lambda _: "A zebra."), agent="blind")
    memory, kit = library.engine.memory, library.kit("secret")
    caption(kit, kit.view.samples)
    kit.think(Prompt(("Sum up the captions.",)))
    library.search("sleeps")
    catalogue.keep_words(memory, kit.view.video_id, "member", "The zebra sleeps.")
    Chats(library).ask("chat", "Who sleeps?", video="secret")
    clip(secret, ("green", 3))
    library.index()

    def on_disk():
        return b"".join(path.read_bytes() for path in memory.home.rglob("*") if path.is_file())

    exported = [json.loads(line) for line in memory_command("export", secret).stdout.splitlines()]
    assert [note["text"] for video in exported for note in video["notes"]] == ["A zebra."] * 3
    assert b"zebra" in on_disk() and "(replaced)" in memory_command("list").stdout
    assert memory_command("forget", secret).stdout == "Forgotten. Videos: 2. Chat turns: 1.\n"
    for trace in (b"zebra", b"secret.mp4", kit.view.video_id.encode()):
        assert trace not in on_disk()
    [left] = json.loads(memory_command("list", "--json").stdout)["videos"]
    assert (left["paths"], left["vectors"]) == ([str(tmp_path / "other.mp4")], 1)
    assert secret.exists()
    with pytest.raises(UsageError, match="Nothing is remembered"):
        memory_command("forget", secret)


def test_a_video_is_forgotten_by_a_new_name_or_by_its_id(tmp_path):
    for name in ("red", "blue"):
        clip(tmp_path / f"{name}.mp4", (name, 1))
    library = library_of(tmp_path)
    library.index()
    blue = library.view("blue").video_id
    memory_command("forget", (tmp_path / "red.mp4").rename(tmp_path / "moved.mp4"))
    assert [video.video_id for video in upkeep.remembered(library.engine.memory)] == [blue]
    memory_command("forget", blue[:12])
    assert upkeep.remembered(library.engine.memory) == []


def test_check_drops_a_damaged_vector_and_reports_a_damaged_timeline(tmp_path):
    video = clip(tmp_path / "clip.mp4", ("red", 2), ("green", 2), ("blue", 2))
    before = library_of(video).search("green")
    store = library_of(video).engine.memory.store
    store.write("UPDATE vectors SET vector = x'00' WHERE rowid = 2", [()])
    assert "Dropped 1 damaged vectors" in memory_command("check").stdout
    assert library_of(video).search("green") == before
    store.write("UPDATE videos SET timeline = x'00'", [()])
    failed = memory_command("check")
    assert failed.exit_code == 1 and "reelqa memory forget" in failed.stderr


@pytest.mark.parametrize("start", [0, 4096])
def test_a_damaged_cache_is_rebuilt(tmp_path, start):
    results = Results(tmp_path, 10**9)
    results.put("key", b"value")
    results._cache.close()
    data = (tmp_path / "cache.db").read_bytes()
    (tmp_path / "cache.db").write_bytes(data[:start] + b"\xff" * (len(data) - start))
    results = Results(tmp_path, 10**9)
    assert results.get("key") is None
    results.put("key", b"again")
    assert results.get("key") == b"again"


@pytest.mark.parametrize("fixture", RELEASED_STORES, ids=lambda path: path.stem)
def test_a_released_store_opens_whole(tmp_path, fixture):
    shutil.copy(fixture, tmp_path / "store.sqlite")
    memory = Memory(tmp_path, 1)
    [video] = upkeep.export(memory)
    assert video == json.loads(fixture.with_suffix(".json").read_text())
    assert upkeep.check(memory) == ([], [])
    kept = memory.vectors(video["video_id"], "colour-embedder", [s["frame_index"] for s in video["shots"]])
    assert [int(vector.argmax()) for _, vector in sorted(kept.items())] == [0, 1]


def test_a_first_format_store_is_migrated(tmp_path):
    from reelqa.memory.store import MIGRATIONS

    with sqlite3.connect(tmp_path / "store.sqlite") as old:
        old.executescript(";".join([*MIGRATIONS[0], "PRAGMA user_version = 1"]))
        old.execute("INSERT INTO videos VALUES ('v', '')")
        old.execute("INSERT INTO notes VALUES ('v', 'caption', 'model', 1, 1, 'A cat.')")
    memory = Memory(tmp_path, 1)
    assert ([row[:3] for row in memory.captions("v")], memory.caption_count("v")) == ([(1, 1, "A cat.")], 1)


@pytest.mark.skipif(not vectors._FAISS_IS_SAFE, reason="FAISS is used on Linux only")
def test_a_catalogue_turns_approximate_as_it_grows_and_outlives_its_process(monkeypatch):
    monkeypatch.setattr(vectors, "APPROXIMATE_FROM", 500)
    chance, asked = np.random.default_rng(0), []
    centres = chance.standard_normal((200, 1, 32), np.float32)
    rows = centres + 0.2 * chance.standard_normal((200, 20, 32), np.float32)
    rows /= np.linalg.norm(rows, axis=-1, keepdims=True)

    def best(numbers, wanted):
        asked.clear()
        found = catalogue.Catalogue.named(Memory(Path(os.environ["REELQA_HOME"]), 1), "folder")
        members = list(map(str, numbers))
        [first] = found.best(members, lambda m: asked.append(m) or rows[int(m)], rows[wanted, 0], 1)
        return int(first) == wanted, found._index.is_approximate, len(asked)

    assert best(range(10), 3) == (True, False, 10)
    assert best(range(30), 3) == (True, True, 20)
    assert best(range(4, 30), 3) == (False, True, 0)
    assert best(range(4, 199), 150) == (True, True, 169)
    assert best(range(4, 200), 199) == (True, True, 196)
