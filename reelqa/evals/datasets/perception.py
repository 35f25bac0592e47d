"""The multiple-choice part of the Perception Test."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.layout import split_file
from reelqa.evals.fields import read_gold_option
from reelqa.evals.items import Item, Predictions, predicted_option
from reelqa.questions import read_options
from reelqa.records import field_name, read_mapping, read_records


def _read(annotations: Path, split: str | None) -> list[Item]:
    name, path = split_file(annotations, split, r".*mc_question_(.+)\.json", "mc_question_valid.json")
    cuts_path = path.with_name(f"cut_frame_mapping_{name}.json")
    cut_frames = read_mapping(cuts_path) if cuts_path.exists() else {}
    items = []
    for entry in read_records(path, ["video"], lambda videos: [v | {"video": k} for k, v in videos.items()]):
        video, metadata = entry.text("video"), entry.fields["metadata"]
        cut_frame = cut_frames.get(video, -1)
        for record in entry.children("mc_question"):
            options, answer = read_options(record), record.get("answer_id")
            groups = [
                f"{kind}_{field_name(label)}"
                for kind in ("area", "reasoning", "tag")
                for label in record.values(kind)
            ]
            items.append(
                Item(
                    f"{video}_{record.text('id')}",
                    video,
                    record.text("question"),
                    "choice",
                    options,
                    None if answer is None else read_gold_option(record, answer, options),
                    groups=tuple(dict.fromkeys(groups)),
                    clip_s=(0.0, cut_frame / metadata["frame_rate"]) if cut_frame > 0 else None,
                    duration_s=metadata["num_frames"] / metadata["frame_rate"],
                )
            )
    return items


def _submission(items: Sequence[Item], predictions: Predictions) -> dict[str, object]:
    videos: dict[str, list[object]] = {}
    for item in items:
        chosen = predicted_option(item, predictions)
        videos.setdefault(item.video, []).append(
            {
                "id": int(item.id.rpartition("_")[2]),
                "answer_id": -1 if chosen is None else chosen,
                "answer": "" if chosen is None else item.options[chosen],
            }
        )
    return {"submission.json": videos}


def _submission_rows(document: Any) -> Any:
    if not isinstance(document, dict):
        return document
    return [
        {"id": f"{video}_{row['id']}", "answer": row["answer_id"]}
        for video, rows in document.items()
        for row in (rows["mc_question"] if isinstance(rows, dict) else rows)
    ]


PERCEPTION = Dataset("perception", _read, _submission, _submission_rows)
