"""Video-MME, from its Parquet file or the same rows as JSON."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.layout import choose_split, split_file
from reelqa.evals.fields import letter_as_index, read_gold_option
from reelqa.evals.items import Item, Predictions, option_letter, predicted_option
from reelqa.questions import read_options
from reelqa.records import field_name, read_records

_VIDEO_FIELDS = ("video_id", "duration", "domain", "sub_category")
_GROUP_FIELDS = ("duration", "domain", "sub_category", "task_type")


def _read(annotations: Path, split: str | None) -> list[Item]:
    length = choose_split(annotations, split or "test", ["test", "short", "medium", "long"])
    _, path = split_file(annotations, None, r"()(?:.*\.parquet|video-?mme.*\.jsonl?)", "test-00000.parquet")
    items = []
    for record in read_records(path, ["question_id"]):
        options = tuple(re.sub(r"^[A-Z]\.\s*", "", option) for option in read_options(record))
        details = {name: record.text(name) for name in (*_VIDEO_FIELDS, "task_type")}
        if length in ("test", details["duration"].lower()):
            items.append(
                Item(
                    record.text("question_id"),
                    record.text("videoid"),
                    record.text("question"),
                    "choice",
                    options,
                    read_gold_option(record, letter_as_index(record.text("answer")), options),
                    groups=tuple(f"{name}_{field_name(details[name])}" for name in _GROUP_FIELDS),
                    details=details,
                )
            )
    return items


def _results(items: Sequence[Item], predictions: Predictions) -> dict[str, object]:
    videos: dict[str, dict[str, Any]] = {}
    for item in items:
        about_video = {name: item.details[name] for name in _VIDEO_FIELDS}
        videos.setdefault(item.video, {**about_video, "questions": []})["questions"].append(
            {
                "question_id": item.id,
                "task_type": item.details["task_type"],
                "question": item.question,
                "options": [f"{option_letter(index)}. {text}" for index, text in enumerate(item.options)],
                "answer": option_letter(item.gold_option),
                "response": option_letter(predicted_option(item, predictions)),
            }
        )
    return {"results.json": list(videos.values())}


def _result_rows(document: Any) -> Any:
    if not (isinstance(document, list) and document and "questions" in document[0]):
        return document
    return [
        {"id": row["question_id"], "answer": letter_as_index(row["response"])}
        for video in document
        for row in video["questions"]
    ]


VIDEOMME = Dataset("videomme", _read, _results, _result_rows)
