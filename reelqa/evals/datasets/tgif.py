"""The FrameQA part of TGIF-QA. Its `description` column holds the answer, so it is never read."""

from pathlib import Path

from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.layout import split_file
from reelqa.evals.items import Item
from reelqa.records import read_records


def _read(annotations: Path, split: str | None) -> list[Item]:
    _, path = split_file(annotations, split, r"(.+)_frameqa_question\.csv", "Test_frameqa_question.csv")
    return [
        Item(
            f"{record.text('gif_name')}_{record.text('key')}",
            record.text("gif_name"),
            record.text("question"),
            "open",
            gold_texts=(record.text("answer"),),
            groups=(f"type_{record.text('type')}",),
        )
        for record in read_records(path, ["gif_name"])
    ]


TGIF_QA = Dataset("tgif_qa", _read)
