"""Kills, crowds and full disks lose no finished work and change no result."""

import os
import subprocess
import sys

import pytest

from reelqa.journal import read_journal
from reelqa.memory import upkeep
from reelqa.memory.home import Memory
from tests.evals.colour_runs import write_rows
from tests.folders.footage import clip, outcomes, slide

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks")

OPTIONS = ["red", "green", "blue"]
LABELLED = [
    {"id": "1", "video": "red", "question": "Where is the red wall?", "options": OPTIONS, "answer": 0},
    {
        "id": "2",
        "video": "blue",
        "question": "What comes after the white wall?",
        "options": OPTIONS,
        "answer": 2,
    },
]


@pytest.fixture
def trials(tmp_path, pytestconfig):
    clip(tmp_path / "videos/red.mp4", ("red", 2), said="Hello.")
    clip(tmp_path / "videos/blue.mp4", ("white", 4), ("blue", 3), sound_s=(0, 2))
    slide(tmp_path / "videos/slide.mp4")
    write_rows(tmp_path / "labelled.jsonl", LABELLED)
    write_rows(
        tmp_path / "questions.jsonl", [LABELLED[0], {"id": "3", "question": "Where is the blue wall?"}]
    )

    def run(fault):
        # One thread, as a fork would leave a library's others behind.
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-m", "tests.memory.crashes", fault, tmp_path]
        done = subprocess.run(
            command, cwd=pytestconfig.rootpath, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-4000:]
        return tmp_path / "trials"

    return run


def stored(trial):
    """Opens the memory, checks it, and returns what it holds."""
    memory = Memory(trial / "home", 1)
    assert upkeep.check(memory) == ([], [])
    tables = ("shots", "vectors", "notes", "indexed")
    return {(table, *row) for table in tables for row in memory.store.read(f"SELECT * FROM {table}")}


def answers(trial, out="out"):
    return read_journal(trial / out / "answers.jsonl")


def results(trial, out="out"):
    files = [trial / out / name for name in ("predictions.jsonl", "scores.json")]
    return outcomes(answers(trial, out).values()), [file.read_text() for file in files if file.exists()]


def calls(trial):
    return (trial / "calls").read_text().count("\n")


def test_fifty_kills(trials):
    kills = answers_kept = 0
    for command in trials("kill").iterdir():
        calm = command / "calm"
        whole = stored(calm)
        assert {row[0] for row in whole} >= {"vectors", "notes"}
        assert (
            command.name == "index" or [row["status"] for row in answers(calm).values()] == ["answered"] * 2
        )
        for trial in set(command.iterdir()) - {calm}:
            killed, resumed = trial / "killed", trial / "resumed"
            assert stored(killed) <= stored(resumed) == whole, trial
            assert results(resumed) == results(calm), trial
            assert answers(killed).items() <= answers(resumed).items(), trial  # with their usage: not redone
            assert calls(resumed) <= calls(calm) + 1, trial  # only the call in flight is paid for twice
            kills, answers_kept = kills + 1, answers_kept + len(answers(killed))
    assert kills == 50 and answers_kept > 10


def test_processes_share_a_new_memory(trials):
    folder = trials("crowd")
    for trial in (folder / str(round_) for round_ in range(3)):
        assert results(trial, "a") == results(trial, "b") == results(folder / "calm")
        assert stored(trial) == stored(folder / "calm")


def test_a_full_disk_is_a_clear_error_and_the_work_resumes(trials):
    for command in trials("starve").iterdir():
        for trial in command.iterdir():
            assert results(trial) == results(command / "calm"), trial
            assert stored(trial) >= stored(command / "calm"), trial
