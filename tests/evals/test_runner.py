import json
import runpy
import subprocess
import sys
import threading
import time

import pytest

from reelqa import Engine
from reelqa.errors import DataError, ModelError, UsageError
from reelqa.evals.datasets import get_dataset
from reelqa.evals.items import Item
from reelqa.evals.run_folder import Run
from reelqa.evals.runner import evaluate, run_items
from reelqa.evals.scoring import score_file
from reelqa.evals.sources import sample, video_source
from tests.evals.colour_runs import COLOURS, read_rows, run_on, write_benchmark, write_rows
from tests.scripted_models import ScriptedChat, colour_models, see_colours
from tests.scripted_server import ScriptedServer


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    return write_benchmark(tmp_path_factory.mktemp("benchmark"))


def test_the_folder_holds_a_run_that_scores_again_and_no_key(benchmark, tmp_path):
    run = run_on(benchmark, tmp_path, api_key="s3cret", llm_base_url="http://me:s3cret@localhost:1/v1")
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert scores["acc_qa"] == 100
    assert (
        score_file("custom", tmp_path / "predictions.jsonl", benchmark / "questions.jsonl").flat() == scores
    )
    assert Run.load(tmp_path) == run
    assert run.record["models"] == {"vlm": "scripted"}
    assert set(run.record["prompts"]) == {"choose", "cite"}
    assert not any(b"s3cret" in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize("agent", ["morevqa", "jcef"])
def test_cold_warm_and_reversed_runs_predict_the_same(benchmark, tmp_path, agent):
    backwards = write_rows(tmp_path / "back.jsonl", read_rows(benchmark / "questions.jsonl")[::-1])
    cold, warm = (run_on(benchmark, tmp_path / name, agent) for name in ("cold", "warm"))
    reverse = run_on(
        benchmark, tmp_path / "reverse", agent, backwards, home=tmp_path / "other", concurrency=1
    )
    assert cold.predictions == warm.predictions == reverse.predictions
    assert cold.scores.metrics["acc_qa"].value == 100
    assert sum(row["usage"]["model_calls"] for row in warm.answers.values()) == 0


def test_questions_on_one_video_pay_for_its_captions_once(benchmark, tmp_path):
    model = ScriptedChat(lambda prompt: time.sleep(0.01) or see_colours(prompt))
    run_on(benchmark, tmp_path, "jcef", model=model)
    assert sum(bool(prompt.pictures) for prompt in model.prompts) == 3 * 4


def test_a_killed_run_resumes_without_repeating_or_losing_work(tmp_path):
    rows = [
        {"id": str(n), "video": str(n), "question": f"is it {n}?", "options": COLOURS, "answer": 1}
        for n in range(10)
    ]
    questions, out, stalled = write_rows(tmp_path / "q.jsonl", rows), tmp_path / "run", threading.Event()

    def script(request):
        if len(server.requests) == 5:
            stalled.set()
            server.closing.wait()
        return "B"

    with ScriptedServer(script) as server:
        settings = {"agent": "blind", "model": "openai:any", "base_url": server.url}
        command = [
            sys.executable,
            "-m",
            "reelqa",
            "eval",
            "custom",
            f"--annotations={questions}",
            f"--out={out}",
        ]
        command += ["--concurrency=1", *(f"--{name.replace('_', '-')}={v}" for name, v in settings.items())]
        with subprocess.Popen(command) as process:
            try:
                assert stalled.wait(60)
                with pytest.raises(UsageError, match="Another run"):
                    evaluate("custom", questions, out=out, **settings)
            finally:
                process.kill()
        assert len(read_rows(out / "answers.jsonl")) == 4
        with (out / "answers.jsonl").open("a") as file:
            file.write('{"id": "4", "quest')
        # A new home, so that only the run's folder can spare the calls.
        run = evaluate("custom", questions, out=out, home=tmp_path / "home", timeout_s=9, **settings)
    assert len(server.requests) == 5 + 6
    assert [row["id"] for row in read_rows(out / "answers.jsonl")] == [row["id"] for row in rows]
    assert run.scores.metrics["acc_qa"].value == 100


def test_other_settings_models_prompts_or_questions_are_refused(benchmark, tmp_path):
    out = tmp_path / "run"
    run_on(benchmark, out)
    before = {path: path.read_bytes() for path in out.iterdir()}
    (tmp_path / "choose.toml").write_text('user = "{{ question }}"')
    for change, named in [
        ({"agent": "jcef"}, "agent was direct and is now jcef"),
        ({"morevqa": {"grounding": False}}, "morevqa.grounding"),
        ({"model": ScriptedChat(see_colours, id="other")}, "models.vlm"),
        ({"prompts": tmp_path}, "prompts.choose"),
        ({"limit": 2}, "questions"),
    ]:
        with pytest.raises(UsageError, match=named):
            run_on(benchmark, out, **change)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    with pytest.raises(UsageError, match="holds other files"):
        run_on(benchmark, benchmark)


def test_a_failed_question_counts_wrong_and_is_tried_again(benchmark, tmp_path):
    def flaky(prompt):
        if "why" in prompt.parts[-1]:
            raise ModelError("Overloaded.")
        return see_colours(prompt)

    run = run_on(benchmark, tmp_path, model=ScriptedChat(flaky))
    assert run.failures == {"model": 3}
    assert run.scores.metrics["acc_qa"].value == pytest.approx(100 * 6 / 9)
    model = ScriptedChat(see_colours)
    assert not run_on(benchmark, tmp_path, model=model).failures
    assert all("why" in prompt.parts[-1] for prompt in model.prompts)


def test_a_broken_set_up_stops_early_and_may_be_corrected(benchmark, tmp_path):
    def down(prompt):
        raise ModelError("The server is down.")

    model = ScriptedChat(down, id="mistyped")
    with pytest.raises(ModelError, match=r"5 questions in a row failed alike: The server is down"):
        run_on(benchmark, tmp_path, model=model, concurrency=1)
    assert len(model.prompts) == 5
    assert not run_on(benchmark, tmp_path).failures


def test_missing_videos_are_named_first_and_a_broken_one_fails_only_its_questions(benchmark, tmp_path):
    videos = tmp_path / "videos"
    videos.mkdir()
    (videos / "0.mp4").write_bytes((benchmark / "0.mp4").read_bytes())
    (videos / "1.mp4").write_text("not a video")
    with pytest.raises(DataError, match=r"lacks 1 videos: 2\."):
        run_on(benchmark, tmp_path / "run", videos=videos)
    assert not (tmp_path / "run").exists()
    run = run_on(benchmark, tmp_path / "run", videos=videos, skip_missing=True)
    assert (len(run.items), run.failures, run.record["skipped_videos"]) == (6, {"video": 3}, ["2"])


def test_egoschema_on_captions_uses_30_frames_and_writes_its_submission(tmp_path):
    question = {"q_uid": "u", "question": "what colour is it"} | {
        f"option {n}": c for n, c in enumerate(COLOURS)
    }
    (tmp_path / "questions.json").write_text(json.dumps([question]))
    (tmp_path / "captions.json").write_text(json.dumps({"u": ["a blue wall"] * 180}))
    out = tmp_path / "run"
    run = evaluate(
        "egoschema",
        tmp_path,
        captions=tmp_path / "captions.json",
        out=out,
        agent="morevqa",
        **colour_models(),
    )
    assert len(run.answers["u"]["trace"][-1]["calls"][0]["result"]) == 30
    assert json.loads((out / "official/submission.json").read_text()) == {"u": 2}


def test_items_in_memory_run_on_any_view_within_their_clip(colours, tmp_path):
    engine, dataset = Engine(**colour_models()), get_dataset("custom")
    items = [Item("q", "colours", "what colour", "choice", tuple(COLOURS), 2, clip_s=(8, 24))]
    clip = video_source(engine, dataset, items, colours.parent).view_of
    assert clip(items[0]).regions == ((8, 24),)
    run = run_items(
        engine, dataset, items, lambda i: clip(i).without([(8, 16)]), tmp_path, view="cut", agent="direct"
    )
    assert run.predictions["q"].answer == 2
    with pytest.raises(UsageError, match="view was cut"):
        run_items(engine, dataset, items, clip, tmp_path, view="whole", agent="direct")


def test_samples_are_seeded_nested_and_keep_pairs():
    items = [Item(f"{n}_{p}", "v", "q", "open", details={"row": str(n)}) for n in range(50) for p in "12"]
    few = sample(items, 5)
    assert len(few) == 10 and few == sample(items[::-1], 5)[::-1] != sample(items, 5, seed=1)
    assert all(item in sample(items, 20) for item in few)


def test_the_example_runs(examples, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("reelqa.evals.runner.Engine", lambda: Engine(**colour_models()))
    monkeypatch.setattr(sys, "argv", ["example", str(tmp_path)])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(examples / "evaluate_grounding.py"))
    assert "acc_gqa" in capsys.readouterr().out
