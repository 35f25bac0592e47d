"""The LLM judge of Video-ChatGPT's protocols: zero-shot accuracy with a score, and five generative axes."""

import json
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from reelqa.batch import Task, has_failed, run_batch
from reelqa.engine import Engine
from reelqa.errors import ModelError, UsageError
from reelqa.evals.datasets import get_dataset
from reelqa.evals.items import Item, Predictions, predicted_text
from reelqa.evals.predictions import read_predictions
from reelqa.evals.run_folder import Run, write_json
from reelqa.evals.scoring import Scores
from reelqa.evals.sources import sample
from reelqa.journal import Row, open_journal
from reelqa.memory.results import digest
from reelqa.models.protocols import closed_object
from reelqa.settings import Settings
from reelqa.tools.asking import YES_NO

AXES = ("qa", "correctness", "detail", "context", "temporal", "consistency")
JUDGED = "judged.json"

_SCORES = {"no": ("0", "1", "2"), "yes": ("3", "4", "5")}
_SCORE = {"score": {"type": "number", "minimum": 0, "maximum": 5}}
_VERDICT = {"pred": {"enum": ["yes", "no"]}}

Case = tuple[Item, ...]  # one question, or the two of a consistency row


@dataclass
class Judgement:
    judge: str  # the model's id
    prompts: dict[str, str]  # versions
    scores: Scores
    verdicts: list[Row]  # one for each question and axis

    def flat(self) -> dict[str, Any]:
        return {"judge": self.judge, "prompts": self.prompts, **self.scores.flat()}


def judge(
    path: Path | str,
    *,
    dataset: str | None = None,
    annotations: Path | str | None = None,
    split: str | None = None,
    axes: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
    out: Path | str | None = None,
    engine: Engine | None = None,
    **settings: Any,
) -> Judgement:
    """`reelqa judge`, on a run folder or on a predictions file with its `dataset` and `annotations`."""
    path = Path(path)
    predictions: Predictions
    if path.is_dir():
        run = Run.load(path)
        dataset, items, predictions = run.record["dataset"], run.items, run.predictions
        split, out = run.record.get("split") or run.record.get("annotations"), out or path / JUDGED
    elif dataset and annotations:
        benchmark = get_dataset(dataset)
        items = benchmark.load(Path(annotations), split)
        predictions = read_predictions(path, benchmark, items)
        dataset, split = benchmark.name, split or Path(annotations).name
    else:
        raise UsageError(
            f"{path} is not a run folder. For a predictions file, add --dataset and --annotations."
        )
    items = sample([item for item in items if item.gold_texts], limit, seed)
    axes = axes or _usual_axes(str(dataset), (split or "").lower(), items)
    judgement = judge_items(engine or Engine(**settings), str(dataset), items, predictions, axes)
    if out:
        write_json(Path(out), judgement.flat() | {"verdicts": judgement.verdicts})
    return judgement


def judge_items(
    engine: Engine,
    dataset: str,
    items: Sequence[Item],
    predictions: Predictions,
    axes: Sequence[str] = ("qa",),
) -> Judgement:
    if not items:
        raise UsageError("No question has a reference text to judge against. Use reelqa score for these.")
    cases = {axis.lower(): _cases(axis.lower(), items) for axis in axes}
    small_model = Settings.model_fields["model"].default
    if set(cases) != {"qa"} and not engine.settings.judge and engine.models.judge.id.startswith(small_model):
        raise UsageError(
            "The default model is too small to rate long answers: it gives 0 to right ones too. "
            "Name a stronger one, such as --judge openai:NAME."
        )
    engine = engine.for_run()
    tasks = [
        Task(name := f"{axis}/{case[0].id}", name, partial(_grade, engine, axis, case, predictions))
        for axis in cases
        for case in cases[axis]
    ]
    # Replies are cached by content, which is all that resuming needs: a journal by id could go stale.
    with tempfile.TemporaryDirectory() as scratch, open_journal(Path(scratch, "verdicts")) as journal:
        run_batch(tasks, journal, engine.settings.concurrency, engine.report, "Judging")
    verdicts = [
        {"axis": axis, "score": 0, "of": _content(case, predictions)}
        | ({"right": False} if axis == "qa" else {})
        | journal.rows[f"{axis}/{case[0].id}"]
        | {"id": case[0].id}
        for axis in cases
        for case in cases[axis]
    ]
    counts = {
        "n": len(items),
        "n_predicted": sum(item.id in predictions for item in items),
        "n_missing": sum(item.id not in predictions for item in items),
        "n_failed": sum(item.id in predictions and predictions[item.id].failed for item in items),
        "n_judge_failed": sum(map(has_failed, verdicts)),
    }
    scores = Scores(dataset, counts)
    add_verdicts(scores, items, verdicts)
    scores.notes.append(f"Judged by {engine.models.judge.id}. Another judge or prompt gives other figures.")
    versions = {f"judge_{axis}": engine.prompts.version(f"judge_{axis}") for axis in cases}
    return Judgement(engine.models.judge.id, versions, scores, verdicts)


def add_verdicts(scores: Scores, items: Sequence[Item], verdicts: Sequence[Row]) -> None:
    by_id = {item.id: item for item in items}
    for axis in dict.fromkeys(row["axis"] for row in verdicts):
        rows = [row for row in verdicts if row["axis"] == axis]
        judged = [by_id[row["id"]] for row in rows]
        if axis == "qa":
            right = {"judge_acc": [float(row["right"]) for row in rows]}
            scores.add(judged, right)
            scores.add_by_group(judged, right)
        scores.add(
            judged,
            {"judge_score" if axis == "qa" else f"judge_{axis}": [row["score"] for row in rows]},
            lambda among, values: among.mean(values, scale=1, floor=0),
        )


def saved_judgement(run: Run) -> dict[str, Any] | None:
    """What `judge` left in a run's folder, unless the predictions have changed since."""
    if not (run.folder / JUDGED).exists():
        return None
    saved: dict[str, Any] = json.loads((run.folder / JUDGED).read_bytes())
    current = {
        (axis, case[0].id, _content(case, run.predictions))
        for axis in {row["axis"] for row in saved["verdicts"]}
        for case in _cases(axis, run.items)
    }
    return saved if all((row["axis"], row["id"], row["of"]) in current for row in saved["verdicts"]) else None


def _usual_axes(dataset: str, split: str, items: Sequence[Item]) -> Sequence[str]:
    if dataset != "videochatgpt":
        return ["qa"]
    if items[0].details["part"]:
        return ["consistency"]
    return ["temporal"] if "temporal" in split else ["correctness", "detail", "context"]


def _cases(axis: str, items: Sequence[Item]) -> list[Case]:
    if axis not in AXES:
        raise UsageError(f"There is no axis {axis!r}. Choose from: {', '.join(AXES)}.")
    if axis != "consistency":
        return [(item,) for item in items]
    rows: dict[str, Case] = {}
    for item in items:
        row = item.details.get("row", item.id)
        rows[row] = (*rows.get(row, ()), item)
    if any(len(case) != 2 for case in rows.values()):
        raise UsageError("Consistency needs pairs of questions. Use the consistency split of videochatgpt.")
    return list(rows.values())


def _content(case: Case, predictions: Predictions) -> str:
    return digest([(i.question, i.gold_texts, predicted_text(i, predictions)) for i in case])[:12]


def _grade(engine: Engine, axis: str, case: Case, predictions: Predictions, cancel: threading.Event) -> Row:
    answers = [predicted_text(item, predictions) for item in case]
    if not all(answers):
        return {"status": "unanswered"}
    model, meter = engine.models.judge, engine.meter(cancel)
    prompt = partial(
        engine.prompts.build,
        f"judge_{axis}",
        question=case[0].question,
        reference=" / ".join(dict.fromkeys(case[0].gold_texts)),
        prediction=answers[0],
        second_question=case[-1].question,
        second_prediction=answers[-1],
    )
    if model.local:
        # Scoring the possible replies takes one pass; writing one takes a pass a token. Asked for a score
        # alone, a small model gives 4 or 5 to everything, so its verdict picks the half of the scale.
        verdict = meter.chat(model, [prompt(asks="verdict", choices=YES_NO)])[0].text.lower()
        [score] = meter.chat(model, [prompt(asks="score", choices=_SCORES[verdict])])
        grade: dict[str, Any] = {"pred": verdict, "score": score.text}
    else:
        fields = (_VERDICT if axis == "qa" else {}) | _SCORE
        schema = closed_object(fields)
        [reply] = meter.chat(model, [prompt(asks="both", schema=schema)])
        try:
            grade = json.loads(reply.text)
        except ValueError as error:
            raise ModelError(
                f"The judge's reply is not JSON: {reply.text[:200]!r}. Try another --judge."
            ) from error
    # The official scripts cut fractions off: 4.8 counts as 4.
    return {"status": "judged", "score": int(grade["score"])} | (
        {"right": grade["pred"] == "yes"} if axis == "qa" else {}
    )
