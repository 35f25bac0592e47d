"""LVBench, whose options are lines inside the question."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.layout import choose_split, split_file
from reelqa.evals.fields import letter_as_index, read_gold_option
from reelqa.evals.items import Item, Predictions, option_letter, predicted_option
from reelqa.records import field_name, read_records


def _read(annotations: Path, split: str | None) -> list[Item]:
    choose_split(annotations, split, ["test"])
    _, path = split_file(annotations, None, r"().*video_info\.meta\.jsonl", "video_info.meta.jsonl")
    items = []
    for video in read_records(path, ["key"]):
        for record in video.children("qa"):
            question, *options = map(str.strip, re.split(r"\n *\([A-Z]\)", record.text("question")))
            if len(options) < 2:
                raise record.error('a question has no options. Put each on a line that starts with "(A)".')
            items.append(
                Item(
                    record.text("uid"),
                    video.text("key"),
                    question,
                    "choice",
                    tuple(options),
                    read_gold_option(record, letter_as_index(record.text("answer")), options),
                    groups=tuple({f"type_{field_name(name)}": 0 for name in record.values("question_type")}),
                )
            )
    return items


def _answers(items: Sequence[Item], predictions: Predictions) -> dict[str, object]:
    return {"answers.json": {item.id: option_letter(predicted_option(item, predictions)) for item in items}}


def _answer_rows(document: Any) -> Any:
    if not isinstance(document, dict):
        return document
    return {uid: letter_as_index(answer) for uid, answer in document.items()}


LVBENCH = Dataset("lvbench", _read, _answers, _answer_rows)
