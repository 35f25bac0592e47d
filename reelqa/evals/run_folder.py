"""What a run keeps on disk. The folder is all that `judge` and `compare` need."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from reelqa.batch import has_failed
from reelqa.errors import DataError
from reelqa.evals.datasets import Dataset, get_dataset
from reelqa.evals.items import Item, Prediction
from reelqa.evals.predictions import prediction_line
from reelqa.evals.scoring import Scores, score_items
from reelqa.journal import Row, read_journal, replace_file, using

FORMAT = 1
RECORD, QUESTIONS, ANSWERS = "run.json", "questions.jsonl", "answers.jsonl"


@dataclass
class Run:
    folder: Path
    record: Mapping[str, Any]  # run.json
    items: Sequence[Item]
    answers: Mapping[str, Row]  # by item id: an `Answer` as JSON

    @classmethod
    def load(cls, folder: Path | str) -> "Run":
        folder = Path(folder)
        record = read_record(folder)
        try:
            lines = (folder / QUESTIONS).read_bytes().splitlines()
            items = list(map(TypeAdapter(Item).validate_json, lines))
        except (OSError, ValueError) as error:
            raise DataError(f"{folder / QUESTIONS} cannot be read. Run the same eval again.") from error
        return cls(folder, record, items, read_journal(folder / ANSWERS))

    @property
    def dataset(self) -> Dataset:
        return get_dataset(self.record["dataset"])

    @cached_property
    def predictions(self) -> dict[str, Prediction]:
        return {item.id: _prediction(self.answers[item.id]) for item in self.items if item.id in self.answers}

    @cached_property
    def scores(self) -> Scores:
        return score_items(self.dataset, self.items, self.predictions)

    @property
    def failures(self) -> Counter[str]:
        """How many questions failed, by kind."""
        return Counter(row["error_kind"] for row in self.answers.values() if has_failed(row))

    def write_results(self) -> None:
        lines = [prediction_line(id_, prediction) + "\n" for id_, prediction in self.predictions.items()]
        replace_file(self.folder / "predictions.jsonl", "".join(lines))
        with using(official := self.folder / "official"):
            self.dataset.write_official(self.items, self.predictions, official)
        write_json(self.folder / "scores.json", self.flat_scores())

    def flat_scores(self) -> dict[str, float | None]:
        return self.scores.flat() | {f"n_failed_{kind}": count for kind, count in self.failures.items()}


def read_record(folder: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
        is_newer = record["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"{folder} has no readable {RECORD}. Name the --out folder of an eval.") from error
    if is_newer:
        raise DataError(f"{folder} was written by a newer reelqa. Upgrade reelqa to read it.")
    return record


def question_lines(items: Sequence[Item]) -> str:
    return "".join(json.dumps(item._asdict() | {"details": dict(item.details)}) + "\n" for item in items)


def write_json(path: Path, content: object) -> None:
    replace_file(path, json.dumps(content, indent=2) + "\n")


def _prediction(row: Row) -> Prediction:
    if has_failed(row):
        return Prediction(failed=True)
    text = None if row["status"] == "not_found" else row["answer"]
    spans = tuple((evidence["start_s"], evidence["end_s"]) for evidence in row["evidence"])
    return Prediction(text if row["choice"] is None else row["choice"], spans)
