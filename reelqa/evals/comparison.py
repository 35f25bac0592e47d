"""Runs side by side, on the questions that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reelqa.errors import DataError, UsageError
from reelqa.evals import behaviour
from reelqa.evals.judge import AXES, add_verdicts, saved_judgement
from reelqa.evals.metrics.intervals import Estimate
from reelqa.evals.published import PUBLISHED, Table
from reelqa.evals.run_folder import Run
from reelqa.evals.scoring import Scores, Series, paired_difference

UNSCALED = ("mean_span_s", "judge_score", *(f"judge_{axis}" for axis in AXES))  # all others are times 100


@dataclass
class Column:
    name: str
    run: Run
    differences: dict[str, Estimate]  # this run minus the first, by metric


@dataclass
class Comparison:
    columns: list[Column]
    published: list[Table]
    notes: list[str]

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(name for column in self.columns for name in column.run.scores.metrics))

    def as_dict(self) -> dict[str, Any]:
        runs = [
            {
                "name": column.name,
                "agent": column.run.record["settings"]["agent"],
                "models": column.run.record["models"],
                "scores": column.run.flat_scores(),
                "differences": {name: value._asdict() for name, value in column.differences.items()},
                "cost": behaviour.cost(column.run),
                "api_usage": behaviour.api_usage(column.run),
                "parser_agreement": behaviour.parser_agreement(column.run),
            }
            for column in self.columns
        ]
        return {"runs": runs, "published": [table._asdict() for table in self.published], "notes": self.notes}


def compare(folders: Sequence[Path | str]) -> Comparison:
    """`reelqa compare`. Differences are taken from the first run."""
    if not folders:
        raise UsageError("Name at least one run folder.")
    whole = [Run.load(folder) for folder in folders]
    names = [run.folder.resolve().name for run in whole]
    names = names if len(set(names)) == len(names) else [str(folder) for folder in folders]
    shared = set.intersection(*({item.id for item in run.items} for run in whole))
    if not shared:
        raise DataError(f"{' and '.join(names)} share no questions. Compare runs on one data set and split.")
    runs = [
        replace(
            run,
            items=[item for item in run.items if item.id in shared],
            answers={id_: row for id_, row in run.answers.items() if id_ in shared},
        )
        for run in whole
    ]
    notes = []
    if any(len(run.items) != len(part.items) for run, part in zip(whole, runs, strict=True)):
        notes.append(
            f"The runs hold different questions. All figures are for the {len(shared)} that they share."
        )
    if len({frozenset((i.id, i.question, i.options) for i in run.items) for run in runs}) > 1:
        notes.append("Questions with the same id differ in wording between these runs.")
    judges = set()
    for run, part in zip(whole, runs, strict=True):
        if saved := saved_judgement(run):
            add_verdicts(part.scores, part.items, [row for row in saved["verdicts"] if row["id"] in shared])
            judges.add((saved["judge"], str(saved["prompts"])))
    if len(judges) > 1:
        notes.append(
            "The runs had different judges or judge prompts, so their judge_ figures do not compare."
        )
    columns = [
        Column(name, run, {} if run is runs[0] else _differences(runs[0].scores, run.scores))
        for name, run in zip(names, runs, strict=True)
    ]
    sources = {group.removeprefix("source_") for item in runs[0].items for group in item.groups}
    published = [
        t for name in PUBLISHED if name in (runs[0].record["dataset"], *sources) for t in PUBLISHED[name]
    ]
    return Comparison(columns, published, notes)


def _differences(first: Scores, second: Scores) -> dict[str, Estimate]:
    """Paired by question. A span's length or a judge's verdict may exist for only some of them."""
    differences = {}
    for metric in [name for name in first.per_item if name in second.per_item]:
        both = {i.id for i in first.per_item[metric].items} & {i.id for i in second.per_item[metric].items}
        if both:
            before, after = (_among(scores, metric, both) for scores in (first, second))
            differences[metric] = paired_difference(before, after, metric, 1 if metric in UNSCALED else 100)
    return differences


def _among(scores: Scores, metric: str, ids: set[str]) -> Scores:
    pairs = [(item, value) for item, value in zip(*scores.per_item[metric], strict=True) if item.id in ids]
    return replace(scores, per_item={metric: Series(*zip(*pairs, strict=True))})
