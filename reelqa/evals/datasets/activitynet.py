"""ActivityNet-QA and ActivityNet paragraph captions."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.footage import Footage, VideoFolder
from reelqa.evals.datasets.layout import choose_split, split_file, split_files
from reelqa.evals.items import Item, Predictions, predicted_text
from reelqa.records import read_mapping, read_records

_FIRST_FREE_TYPE = 3
_PARAGRAPH_FILE = r"anet_entities_(.+)_\d_para\.json"


def find_activitynet_video(folder: VideoFolder, item: Item) -> Footage | None:
    path = folder.find(item.video) or folder.find(item.video.removeprefix("v_"))
    return Footage(path) if path else None


def _read_qa(annotations: Path, split: str | None) -> list[Item]:
    name, path = split_file(annotations, split, r"(.+)_q\.json", "test_q.json")
    answers_path = path.with_name(f"{name}_a.json")
    answers = {row.text("question_id"): row for row in read_records(answers_path, ["question_id"])}
    items = []
    for record in read_records(path, ["question_id"]):
        question_id = record.text("question_id")
        if question_id not in answers:
            raise record.error(
                f'{answers_path} has no answer to "{question_id}". Use the files of one split.'
            )
        answer_type = int(answers[question_id].decimal("type"))
        items.append(
            Item(
                question_id,
                f"v_{record.text('video_name')}",
                record.text("question"),
                "open",
                gold_texts=(answers[question_id].text("answer"),),
                groups=(f"type_{answer_type}", *["free"] * (answer_type >= _FIRST_FREE_TYPE)),
            )
        )
    return items


def _answers(items: Sequence[Item], predictions: Predictions) -> dict[str, object]:
    rows = [{"question_id": item.id, "answer": predicted_text(item, predictions)} for item in items]
    return {"answers.json": rows}


def _read_paragraphs(annotations: Path, split: str | None) -> list[Item]:
    if annotations.is_file():
        split, _ = split_file(annotations, split, _PARAGRAPH_FILE, "")
        annotations = annotations.parent
    files = split_files(annotations, _PARAGRAPH_FILE, "anet_entities_val_1_para.json")
    references: dict[str, list[str]] = {}
    for path in files[choose_split(annotations, split, files)]:
        for video, paragraph in read_mapping(path).items():
            references.setdefault(video, []).append(paragraph.strip())
    return [
        Item(video, video, "Describe the video.", "describe", gold_texts=tuple(paragraphs))
        for video, paragraphs in references.items()
    ]


def _results(items: Sequence[Item], predictions: Predictions) -> dict[str, object]:
    results = {
        item.id: [
            {"sentence": text} for text in re.split(r"(?<=[.!?])\s+", predicted_text(item, predictions))
        ]
        for item in items
    }
    return {"results.json": {"version": "VERSION 1.0", "results": results, "external_data": {"used": True}}}


def _result_rows(document: Any) -> Any:
    if not (isinstance(document, dict) and "results" in document):
        return document
    return {video: " ".join(row["sentence"] for row in rows) for video, rows in document["results"].items()}


ACTIVITYNET_QA = Dataset("activitynet_qa", _read_qa, _answers, find_video=find_activitynet_video)
ACTIVITYNET_PARA = Dataset(
    "activitynet_para", _read_paragraphs, _results, _result_rows, find_activitynet_video
)
