"""The Video-ChatGPT generative benchmark: splits `generic`, `temporal` and `consistency`.

A consistency row is two items, `<row>_1` and `<row>_2`, that share `details["row"]`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from reelqa.evals.datasets.activitynet import find_activitynet_video
from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.layout import split_file
from reelqa.evals.items import Item, Predictions, predicted_text
from reelqa.records import read_records


def _row_ids(videos: Iterable[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for video in videos:
        yield f"{video}_{seen[video]}"
        seen[video] += 1


def _item_id(row_id: str, part: str) -> str:
    return f"{row_id}_{part}" if part else row_id


def _read(annotations: Path, split: str | None) -> list[Item]:
    _, path = split_file(annotations, split, r"(generic|temporal|consistency)_qa\.json", "generic_qa.json")
    records = read_records(path, ["video_name"])
    return [
        Item(
            _item_id(row_id, part),
            record.text("video_name"),
            record.text(f"q{part}"),
            "open",
            gold_texts=(record.text("a"),),
            details={"row": row_id, "part": part},
        )
        for row_id, record in zip(_row_ids(r.text("video_name") for r in records), records, strict=True)
        for part in (("1", "2") if "q1" in record.fields else ("",))
    ]


def _predictions(items: Sequence[Item], predictions: Predictions) -> dict[str, object]:
    rows: dict[str, dict[str, str]] = {}
    for item in items:
        row_id, part = item.details["row"], item.details["part"]
        # The id is ours: without it, the rows of a sample could not be matched again.
        row = rows.setdefault(row_id, {"id": row_id, "video_name": item.video, "A": item.gold_texts[0]})
        row |= {f"Q{part}": item.question, f"pred{part}": predicted_text(item, predictions)}
    return {"predictions.json": list(rows.values())}


def _prediction_rows(document: Any) -> Any:
    if not (isinstance(document, list) and document and "video_name" in document[0]):
        return document
    return [
        {"id": _item_id(row.get("id", row_id), part), "answer": row[f"pred{part}"]}
        for row_id, row in zip(_row_ids(row["video_name"] for row in document), document, strict=True)
        for part in ("", "1", "2")
        if f"pred{part}" in row
    ]


VIDEOCHATGPT = Dataset(
    "videochatgpt", _read, _predictions, _prediction_rows, find_activitynet_video, open_metric="judge"
)
