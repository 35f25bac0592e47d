import json

import pytest
from PIL import Image
from typer.testing import CliRunner

import reelqa
from reelqa.cli import app
from tests.evals.colour_runs import read_rows
from tests.folders.footage import clip, library_of


@pytest.fixture
def command(tmp_path, monkeypatch):
    clip(tmp_path / "cam_20240305_080000.mp4", ("green", 3), said="Good morning.")
    clip(tmp_path / "cam_20240306_080000.mp4", ("blue", 3))
    monkeypatch.setattr(reelqa, "Library", library_of, raising=False)
    return lambda name, *rest: CliRunner().invoke(
        app, [name, *map(str, [tmp_path, *rest])], catch_exceptions=False
    )


def test_search_takes_words_an_image_and_a_period(command, tmp_path):
    line = command("search", "good morning", "-k", 1).stdout
    assert "recorded 2024-03-05 08:00:01" in line and 'speech: "Good morning."' in line
    Image.new("RGB", (8, 8), "blue").save(picture := tmp_path / "blue.PNG")
    for query in ([picture], ["--image", picture]):
        assert json.loads(command("search", *query, "--json").stdout)[0]["video"] == "cam_20240306_080000.mp4"
    [hit] = json.loads(command("search", "blue", "--until", "2024/03/05", "--json").stdout)
    assert hit["video"] == "cam_20240305_080000.mp4"

    clip(tmp_path / "new.mp4", ("red", 6))
    assert "Searched 2 of 3 videos (frames 50%" in command("ask", "Where is green?", "--indexed-only").stdout


def test_run_writes_every_row_and_exits_1_if_one_failed(command, tmp_path):
    (tmp_path / "q.csv").write_text("question,video\nWhere is the blue wall?,\nWho?,gone\n")
    result = command("run", "--questions", tmp_path / "q.csv", "--out", tmp_path / "out.jsonl")
    assert result.exit_code == 1 and "1 of 2 questions answered" in result.stdout
    assert [row["status"] for row in read_rows(tmp_path / "out.jsonl")] == ["answered", "error"]
