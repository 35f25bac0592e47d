import json
import subprocess
import sys
from pathlib import Path

import pytest

from reelqa.errors import UsageError
from tests.evals.colour_runs import read_rows, run_on, write_benchmark, write_rows
from tests.folders.footage import MortalEmbedder, clip, library_of, outcomes, stored

OPTIONS = ["red", "green", "blue"]
QUESTIONS = [
    {"id": "one", "video": "A/Red", "question": "Where is the red wall?", "options": OPTIONS},
    {"id": "all", "question": "Where is the blue wall?", "options": OPTIONS},
    {"id": "two", "video": "2024-03-05 10.00.00", "question": "Where is the green wall?"},
]


@pytest.fixture
def videos(tmp_path):
    clip(tmp_path / "videos/a/red.mp4", ("red", 3), said="Hello.")
    clip(tmp_path / "videos/blue.mp4", ("white", 2), ("blue", 3), sound_s=(0, 2))
    clip(tmp_path / "videos/2024-03-05 10.00.00.mp4", ("green", 3))
    write_rows(tmp_path / "questions.jsonl", QUESTIONS)
    return tmp_path / "videos"


def test_a_run_resumes_and_answers_again_only_what_failed_or_changed(videos, tmp_path):
    questions, out = tmp_path / "questions.jsonl", tmp_path / "out.jsonl"
    later = {"id": "late", "video": "later", "question": "Where is the red wall?"}
    first = library_of(videos).run(write_rows(questions, [*QUESTIONS, later]), out)
    assert first == read_rows(out)
    assert [(row["id"], row["choice"]) for row in first[:2]] == [("one", 0), ("all", 2)]
    assert [row["evidence"][0]["video"] for row in first[:2]] == ["a/red.mp4", "blue.mp4"]
    assert first[2]["evidence"][0]["recorded_at"].startswith("2024-03-05T10:00:0")
    assert first[3]["status"] == "error" and "No video matches 'later'" in first[3]["error"]

    clip(videos / "later.mp4", ("red", 2))
    edited = QUESTIONS[0] | {"options": OPTIONS[::-1]}
    second = library_of(videos).run(write_rows(questions, [edited, *QUESTIONS[1:], later]), out)
    assert (second[0]["choice"], second[1:3], second[3]["status"]) == (2, first[1:3], "answered")


def test_a_run_overwrites_nothing_else(videos, tmp_path):
    questions, out = tmp_path / "questions.jsonl", tmp_path / "out.jsonl"
    library_of(videos).run(questions, out, agent="blind")
    for target in (out, questions):
        before = target.read_bytes()
        with pytest.raises(UsageError, match="another --out"):
            library_of(videos).run(questions, target)
        assert target.read_bytes() == before


KILLER = """
import os, random, signal, sys
from pathlib import Path
import faiss
from reelqa.graphs import load_agent
from tests.folders.footage import library_of

folder, chance, kills = Path(sys.argv[1]), random.Random(0), 0
load_agent("morevqa")
while True:
    writes = [chance.randint(1, 3 + kills)]  # ever later, so that the longest transaction gets through
    if not (child := os.fork()):
        def count(statement):
            writes[0] -= statement.startswith(("INSERT", "COMMIT"))
            if not writes[0]:
                os.kill(os.getpid(), signal.SIGKILL)
        library = library_of(folder / "videos", home=folder / "killed")
        library.engine.memory.store._db.set_trace_callback(count)
        library.run(folder / "questions.jsonl", folder / "killed.jsonl")
        os._exit(0)
    if os.waitpid(child, 0)[1] != signal.SIGKILL:
        break
    kills += 1
print(kills)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_kills_between_writes_change_no_result(videos, tmp_path):
    command = [sys.executable, "-c", KILLER, tmp_path]
    killer = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=120
    )
    assert int(killer.stdout) >= 10, killer.stderr
    calm = library_of(videos)
    rows = calm.run(tmp_path / "questions.jsonl", tmp_path / "calm.jsonl")
    assert outcomes(read_rows(tmp_path / "killed.jsonl")) == outcomes(rows)
    assert stored(library_of(videos, home=tmp_path / "killed")) == stored(calm)


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_gives_the_local_result_though_a_worker_is_killed(videos, tmp_path, scheduler):
    (videos / "broken.mp4").write_text("no video")
    local = library_of(videos)
    remote = library_of(videos, home=tmp_path / "remote", embedder=MortalEmbedder(tmp_path / "grave"))
    assert remote.index(scheduler=scheduler) == local.index()
    assert (tmp_path / "grave").exists() and remote.engine.models.embedder.images == []
    assert stored(remote) == stored(local)

    questions = write_rows(
        tmp_path / "named.jsonl", [*QUESTIONS[::2], {"video": "broken", "question": "Who?"}]
    )
    rows = remote.run(questions, tmp_path / "remote.jsonl", scheduler=scheduler)
    assert outcomes(rows) == outcomes(local.run(questions, tmp_path / "local.jsonl"))
    assert [row["status"] for row in rows] == ["answered", "answered", "error"]
    assert remote.engine.models.vlm.prompts == [] and stored(remote) == stored(local)


def test_eval_on_a_cluster_records_what_a_local_one_does(tmp_path, scheduler):
    (tmp_path / "benchmark").mkdir()
    benchmark = write_benchmark(tmp_path / "benchmark")
    remote = run_on(benchmark, tmp_path / "remote", scheduler=scheduler)
    local = run_on(benchmark, tmp_path / "local")
    assert outcomes(remote.answers.values()) == outcomes(local.answers.values())
    records = [json.loads((tmp_path / name / "run.json").read_text()) for name in ("remote", "local")]
    assert records[0] == records[1] and records[0]["models"]


@pytest.mark.parametrize("address", ["tcp://cluster.invalid:8786", "127.0.0.1", "127.0.0.1:port"])
def test_a_plain_connection_beyond_loopback_is_refused(videos, address):
    with pytest.raises(UsageError, match="tls://HOST:PORT"):
        library_of(videos).index(scheduler=address)
