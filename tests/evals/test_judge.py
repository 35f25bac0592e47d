import json

import pytest
from typer.testing import CliRunner

from reelqa.cli import app
from reelqa.errors import UsageError
from reelqa.evals.judge import judge
from reelqa.settings import Settings
from tests.evals.colour_runs import write_rows
from tests.scripted_models import ScriptedChat
from tests.scripted_server import ScriptedServer


@pytest.fixture
def files(tmp_path):
    rows = [{"id": n, "video": str(n), "question": f"what is {n}", "answers": ["a cat"]} for n in range(4)]
    answers = [{"id": n, "answer": text} for n, text in enumerate(["kitten", "dog", "mumble"])]
    return write_rows(tmp_path / "q.jsonl", rows), write_rows(tmp_path / "p.jsonl", answers)


def test_a_served_judge_truncates_scores_and_counts_failures_as_wrong(files):
    questions, predictions = files
    replies = {
        "kitten": '{"pred": "yes", "score": 4.8}',
        "dog": '{"pred": "no", "score": 2}',
        "mumble": "Hm.",
    }
    with ScriptedServer(lambda request: next(r for w, r in replies.items() if w in request.text)) as server:
        command = ["judge", str(predictions), "--dataset=custom", f"--annotations={questions}", "--json"]
        result = CliRunner().invoke(app, [*command, "--judge=openai:any", f"--base-url={server.url}"])
    scores = json.loads(result.stdout)
    assert (scores["judge_acc"], scores["judge_score"]) == (25, (4 + 2) / 4)
    assert (scores["n_missing"], scores["n_judge_failed"], result.exit_code) == (1, 1, 1)
    assert scores["judge"].startswith("openai:any") and "judge_qa" in scores["prompts"]


def test_a_local_judge_scores_choices_and_is_cached_by_content(files):
    questions, predictions = files

    def script(prompt):
        is_right = "kitten" in prompt.parts[-1]
        return ("Yes" if is_right else "No") if "Yes" in prompt.choices else str(5 * is_right)

    model = ScriptedChat(script)
    keywords = {"dataset": "custom", "annotations": questions, "judge": model}
    assert judge(predictions, **keywords).flat()["judge_score"] == 5 / 4
    write_rows(predictions, [{"id": 0, "answer": "kitten"}, {"id": 1, "answer": "kitten"}])
    assert judge(predictions, **keywords).flat()["judge_acc"] == 50
    assert len(model.prompts) == 2 * (3 + 1)
    default = ScriptedChat(script, id=Settings().model + "@version")
    with pytest.raises(UsageError, match="too small"):
        judge(predictions, axes=["detail"], **keywords | {"judge": default})
    with pytest.raises(UsageError, match="pairs"):
        judge(predictions, axes=["consistency"], **keywords)


@pytest.mark.parametrize(
    ("split", "fields", "axes"),
    [
        ("generic", {"Q": "what?", "pred": "alpha"}, ["correctness", "detail", "context"]),
        ("temporal", {"Q": "then?", "pred": "alpha"}, ["temporal"]),
        ("consistency", {"Q1": "who?", "Q2": "whom?", "pred1": "alpha", "pred2": "beta"}, ["consistency"]),
    ],
)
def test_each_generative_split_gets_its_axes(tmp_path, split, fields, axes):
    path = tmp_path / f"{split}_qa.json"
    path.write_text(json.dumps([{"video_name": "v_a", "A": "gamma", **fields}]))
    model = ScriptedChat(lambda prompt: prompt.choices[0])
    metrics = judge(path, dataset="videochatgpt", annotations=path, judge=model).scores.metrics
    assert {name: metric.value for name, metric in metrics.items()} == {f"judge_{axis}": 3 for axis in axes}
    assert len({prompt.system for prompt in model.prompts}) == len(axes)
    assert all(text in prompt.parts[-1] for prompt in model.prompts for text in [*fields.values(), "gamma"])
