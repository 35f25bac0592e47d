"""Caps, prices and estimates, against a server that charges by the size of what it is sent."""

import json
import subprocess

import pytest

from reelqa import Engine, Library
from reelqa.errors import BudgetError, ModelError, RunCapError, UsageError
from reelqa.evals import runner
from reelqa.evals.run_folder import Run
from reelqa.models.protocols import Prompt, Reply
from reelqa.models.tokens import prompt_tokens
from reelqa.progress import Notice
from tests.evals.colour_runs import COLOURS, read_rows, run_on, write_benchmark, write_rows
from tests.folders.footage import outcomes
from tests.scripted_cli import COMMAND
from tests.scripted_models import ScriptedChat, colour_models, see_colours
from tests.scripted_server import ScriptedServer, completion, in_turn

PRICES = {"input_price": 2, "output_price": 10}


class Till(ScriptedChat):
    """Charges for each prompt's size, and keeps its own bill."""

    def __init__(self, id="till", local=False, image_tokens=500):
        super().__init__(self._charge, id, local)
        self.image_tokens, self.bill = image_tokens, []

    def _charge(self, prompt):
        if prompt.functions:
            reply = json.dumps({"name": "stop", "arguments": {}})
        elif prompt.schema and "trim" in prompt.schema.get("properties", ()) and not self.local:
            plan = {"trim": "none", "conjunction": "none", "events": ["red"], "question": "What?"}
            reply = json.dumps(plan | {"qa_type": "what", "require_ocr": False})
        elif prompt.schema and "localize" in prompt.schema.get("properties", ()):
            reply = json.dumps({"localize": None, "verify_action": True})
        elif not (prompt.schema or prompt.choices or prompt.pictures) and "answer(" in str(prompt.examples):
            reply = "answer(caption(video))"
        else:
            reply = see_colours(prompt)
        text, logprobs = (reply, None) if isinstance(reply, str) else (reply.text, reply.logprobs)
        self.bill.append(read := prompt_tokens(prompt, self.image_tokens))
        return Reply(text, logprobs, read, 1)

    def spent(self):
        calls, read = len(self.bill), sum(self.bill)
        return {"calls": calls, "tokens": read + calls, "cost": (2 * read + 10 * calls) / 1e6}


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    return write_benchmark(tmp_path_factory.mktemp("benchmark"))


def library(path, model, **settings):
    return Library(path, **colour_models() | {"model": model} | settings)


def test_an_answer_states_its_cost_and_a_remembered_one_is_free(colours):
    videos = library(colours, till := Till(), agent="direct", **PRICES)
    assert videos.ask("Which colour?", COLOURS).usage.cost == pytest.approx(till.spent()["cost"])
    assert "cost" not in videos.ask("Which colour?", COLOURS).model_dump()["usage"]


def test_each_role_has_its_price_and_a_local_model_none(colours):
    for home, is_local in (("served", False), ("local", True)):
        vlm, llm = Till("eyes", is_local), Till("brain")
        prices = PRICES | {"llm_input_price": 200, "llm_output_price": 1000}
        videos = library(colours, None, vlm=vlm, llm=llm, agent="jcef", **prices)
        expected = lambda: 100 * llm.spent()["cost"] + vlm.spent()["cost"] * (not is_local)  # noqa: B023, E731
        assert videos.ask(f"Which {home} colour?", COLOURS).usage.cost == pytest.approx(expected())


@pytest.mark.parametrize(("kind", "cap"), [("calls", 24), ("tokens", 13_500), ("cost", 0.033)])
def test_a_question_stops_short_of_its_cap(colours, kind, cap):
    videos = library(colours, till := Till(), agent="jcef", **PRICES, **{f"max_{kind}": cap})
    with pytest.raises(BudgetError, match=f"--max-{kind}"):
        videos.ask("Which one? " * 300, [f"{name} " * 300 for name in COLOURS] + ["1" * 2000])
    assert till.spent()["calls"] == 24  # the captions fit, and the answer does not
    assert till.spent()[kind] <= cap


def test_a_batch_stops_when_its_replies_are_dearer_than_expected(colours):
    videos = library(colours, till := Till(image_tokens=14_000), agent="jcef", max_tokens=30_000)
    with pytest.raises(BudgetError):
        videos.ask("Which colour?")
    assert len(till.bill) == 2


def test_a_cap_on_cost_without_prices_is_refused_before_any_call(colours):
    with pytest.raises(UsageError, match="--input-price"):
        library(colours, till := Till(), max_cost=1).ask("Which colour?")
    assert till.bill == []
    with pytest.raises(UsageError, match="Only one of vlm_input_price and vlm_output_price"):
        Engine(vlm_input_price=1)
    for bad in (-1, "nan", "1,50"):
        with pytest.raises(UsageError, match="max_cost"):
            Engine(max_cost=bad)


@pytest.mark.parametrize(("kind", "cap"), [("calls", 7), ("tokens", 60_000), ("cost", 0.12)])
@pytest.mark.parametrize("command", ["run", "eval"])
def test_a_capped_run_stops_and_resumes_only_when_the_cap_is_raised(benchmark, tmp_path, command, kind, cap):
    def go(model, name, **caps):
        settings = {"home": tmp_path / f"{name}-home", "concurrency": 4, **PRICES, **caps}
        if command == "eval":
            return list(run_on(benchmark, tmp_path / name, model=model, **settings).answers.values())
        videos = library(benchmark, model, agent="direct", **settings)
        return videos.run(benchmark / "questions.jsonl", tmp_path / name)

    till = Till()
    for _ in range(2):  # the same cap buys nothing more the second time
        with pytest.raises(RunCapError, match=f"of 9 questions done.*--max-run-{kind}"):
            go(till, "capped", **{f"max_run_{kind}": cap})
        assert cap / 2 < till.spent()[kind] <= cap
    rows = go(till, "capped", **{f"max_run_{kind}": 100 * cap})

    assert outcomes(rows) == outcomes(go(free := Till(), "free"))
    assert till.spent() == free.spent()
    assert sum(row["usage"]["cost"] for row in rows) == pytest.approx(till.spent()["cost"])


def test_a_run_with_only_stopped_questions_still_counts_what_they_spent(benchmark, tmp_path):
    till = Till()
    for _ in range(3):
        with pytest.raises(RunCapError, match="0 of 9"):
            run_on(benchmark, tmp_path / "out", model=till, max_run_calls=1)
    assert len(till.bill) == 1
    assert Run.load(tmp_path / "out").failures["run_cap"]


def test_runs_on_one_run_engine_share_its_caps(benchmark, tmp_path):
    engine = Engine(**colour_models(), max_run_calls=20).for_run()
    runner.evaluate(
        "custom",
        benchmark / "questions.jsonl",
        out=tmp_path / "a",
        videos=benchmark,
        agent="direct",
        engine=engine,
    )
    with pytest.raises(RunCapError):
        runner.evaluate(
            "custom",
            benchmark / "questions.jsonl",
            out=tmp_path / "b",
            videos=benchmark,
            agent="jcef",
            engine=engine,
        )


def test_a_run_cap_is_refused_on_a_cluster(benchmark, tmp_path):
    with pytest.raises(UsageError, match="cannot share a cap"):
        run_on(benchmark, tmp_path / "out", max_run_calls=5, scheduler="tcp://127.0.0.1:1")


def test_a_failed_question_to_a_folder_keeps_its_usage(benchmark, tmp_path):
    def fail_to_cite(prompt):
        if prompt.schema:
            raise ModelError("down")
        return see_colours(prompt)

    questions = write_rows(tmp_path / "q.jsonl", [{"question": "What is red?"}])
    [row] = library(benchmark, ScriptedChat(fail_to_cite), agent="direct").run(questions, tmp_path / "out")
    assert (row["error"], row["usage"]["input_tokens"]) == ("down", 10)


def test_failed_prompts_are_counted():
    with ScriptedServer(in_turn(completion("Perhaps", usage=(100, 7)))) as server:
        engine = Engine(model="openai:any", base_url=server.url, **PRICES)
        meter = engine.meter()
        with pytest.raises(ModelError, match="unusable"):
            meter.chat(engine.models.llm, [Prompt(("Which?",), choices=("A", "B"))])
    assert len(server.requests) == 2
    assert (meter.usage.input_tokens, meter.usage.output_tokens, meter.usage.cost) == (200, 14, 0.00054)


def test_a_server_that_reports_no_usage_cannot_slip_past_a_cap():
    with ScriptedServer(in_turn(completion("A cat", usage=None))) as server:
        engine = Engine(model="openai:any", base_url=server.url, max_tokens=1000)
        meter = engine.meter()
        with pytest.raises(BudgetError):
            for number in range(10):
                meter.chat(engine.models.llm, [Prompt((f"{number} " + "word " * 400,))])
    assert len(server.requests) == 2


@pytest.mark.parametrize("is_local", [True, False])
@pytest.mark.parametrize("agent", ["witness", "morevqa", "jcef", "direct", "blind", "viper"])
def test_an_estimate_is_near_what_is_then_spent(colours, agent, is_local):
    till = Till(local=is_local, image_tokens=70 if is_local else 500)
    videos = library(colours, till, agent=agent, **PRICES)
    likely = videos.estimate("What colour is the red wall?", COLOURS)
    assert till.bill == []
    usage = videos.ask("What colour is the red wall?", COLOURS).usage
    assert 0.7 <= likely.calls / len(till.bill) <= 2
    assert 0.7 <= likely.input_tokens / usage.input_tokens <= 2
    assert 0.7 * usage.cost <= likely.cost <= 2.5 * usage.cost


def test_a_paid_run_starts_with_an_estimate_of_what_is_left(benchmark, tmp_path):
    events, till = [], Till()

    def report(event):
        if isinstance(event, Notice):
            events.append((event.message, len(till.bill)))

    with pytest.raises(RunCapError):
        run_on(benchmark, tmp_path / "out", model=till, progress=report, concurrency=1, max_run_calls=4)
    run_on(benchmark, tmp_path / "out", model=till, progress=report, **PRICES)
    [(first, calls_before), (second, _)] = events
    assert calls_before == 0
    assert first.startswith("Estimate for 9 questions: about 18 VLM") and "--input-price" in first
    assert second.startswith("Estimate for 7 questions: about 14 VLM") and "a cost of 0." in second


def test_shared_captions_are_estimated_once_a_video(benchmark):
    ready = runner.prepare(
        "custom", benchmark / "questions.jsonl", videos=benchmark, agent="jcef", **colour_models()
    )
    assert ready.estimate().calls == 3 * 4 + 9
    assert (ready.estimate() + ready.estimate()).calls == 42


def test_the_commands_estimate_and_cap(benchmark, tmp_path):
    def reelqa(*arguments):
        return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)

    questions, out = benchmark / "questions.jsonl", tmp_path / "out"
    run = ("run", benchmark, "--questions", questions, "--out", out, "--agent", "direct")
    evaluate = ("eval", "custom", "--annotations", questions, "--videos", benchmark, "--out", out)
    assert "9 questions: about 18 VLM and LLM calls" in reelqa(*run, "--estimate").stdout
    assert json.loads(reelqa(*evaluate, "--agent", "blind", "--estimate", "--json").stdout)["calls"] == 9
    assert "1 question: about" in reelqa("ask", benchmark, "What is red?", "--estimate").stdout
    assert not out.exists()

    stopped = reelqa(*run, "--max-run-calls", 6, "--concurrency", 1)
    assert stopped.returncode == 1 and "Stopped with 3 of 9 questions done" in stopped.stderr
    assert [row["status"] for row in read_rows(out)].count("answered") == 3
