"""EgoSchema: the 500 questions with public answers (`subset`), or all of them without labels (`full`)."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.layout import choose_split, split_files
from reelqa.evals.fields import read_gold_option
from reelqa.evals.items import Item, Predictions, predicted_option
from reelqa.questions import read_options
from reelqa.records import read_mapping, read_records

_CLIP_S = 180.0


def _read(annotations: Path, split: str | None) -> list[Item]:
    path = annotations
    if not path.is_file():
        files = split_files(annotations, r"(questions|questions_subset)\.json", "questions.json")
        path = (files.get("questions") or files["questions_subset"])[0]
    answers_path = path.with_name("subset_answers.json")
    splits = ["subset"] if "subset" in path.name else ["full", *["subset"] * answers_path.exists()]
    answers = read_mapping(answers_path) if choose_split(annotations, split, splits) == "subset" else None
    items = []
    for record in read_records(path, ["q_uid"]):
        uid, options = record.text("q_uid"), read_options(record)
        if answers is None or uid in answers:
            gold = None if answers is None else read_gold_option(record, answers[uid], options)
            items.append(Item(uid, uid, record.text("question"), "choice", options, gold, duration_s=_CLIP_S))
    return items


def _submission(items: Sequence[Item], predictions: Predictions) -> dict[str, object]:
    # -1 is wrong for every question, where a made-up option would be a guess.
    chosen = {item.id: -1 if (i := predicted_option(item, predictions)) is None else i for item in items}
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([("q_uid", "answer"), *chosen.items()])
    return {"submission.json": chosen, "submission.csv": table.getvalue()}


EGOSCHEMA = Dataset("egoschema", _read, _submission)
