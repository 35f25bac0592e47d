import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from reelqa.cli import app
from reelqa.evals.comparison import compare
from reelqa.evals.judge import judge
from tests.evals.colour_runs import read_rows, run_on, write_benchmark, write_rows
from tests.scripted_models import ScriptedChat


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    return write_benchmark(tmp_path_factory.mktemp("benchmark"))


def test_runs_side_by_side(benchmark, tmp_path):
    rows = [row | {"source": "nextqa"} for row in read_rows(benchmark / "questions.jsonl")]
    questions = write_rows(tmp_path / "q.jsonl", rows)
    folders = [
        str(run_on(benchmark, tmp_path / a, a, questions).folder) for a in ("blind", "morevqa", "viper")
    ]
    blind, morevqa, viper = json.loads(CliRunner().invoke(app, ["compare", *folders, "--json"]).stdout)[
        "runs"
    ]
    gain = morevqa["differences"]["acc_qa"]
    assert gain["low"] < gain["value"] == pytest.approx(100 * 6 / 9)
    assert (blind["cost"]["frames_seen"], morevqa["cost"]["frames_seen"]) == (0, 4)
    assert morevqa["api_usage"]["predict: caption"] == {"share": 100, "calls": 1}
    shares = {name: row["share"] for name, row in morevqa["parser_agreement"].items()}
    assert shares == {"CW": 100, "DC": 0, "DO": 100, "all": pytest.approx(200 / 3)}
    assert (viper["scores"]["n_failed_program_syntax"], viper["scores"]["acc_qa"]) == (9, 0)

    text = CliRunner().invoke(app, ["compare", *folders, f"--plot={tmp_path / 'plot.png'}"]).stdout
    assert all(part in text for part in ("+66.7", "failed: program_syntax", "69.2", "blind: whole video"))
    assert Image.open(tmp_path / "plot.png").width > 1000


def test_only_shared_questions_and_current_verdicts_are_compared(benchmark, tmp_path):
    rows = [{"id": n, "video": str(n), "question": "what colour", "answers": ["red"]} for n in range(3)]
    questions = write_rows(tmp_path / "q.jsonl", rows)
    whole = run_on(benchmark, tmp_path / "whole", "direct", questions).folder
    part = run_on(benchmark, tmp_path / "part", "direct", questions, limit=2).folder
    judge(whole, judge=ScriptedChat(lambda prompt: prompt.choices[0], id="first"))
    judge(part, judge=ScriptedChat(lambda prompt: prompt.choices[-1], id="last"))
    comparison = compare([whole, part])
    assert comparison.columns[1].differences["judge_score"][::3] == (2 - 3, 2)
    assert "the 2 that they share" in comparison.notes[0] and "different judges" in comparison.notes[1]

    write_rows(
        part / "answers.jsonl", [row | {"answer": "Pink."} for row in read_rows(part / "answers.jsonl")]
    )
    assert "judge_acc" not in compare([part]).metrics
