"""iVQA: one open question a clip, with five answers."""

from pathlib import Path

from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.footage import Footage, VideoFolder, by_name
from reelqa.evals.datasets.layout import split_file
from reelqa.evals.fields import read_spans
from reelqa.evals.items import Item
from reelqa.records import read_records


def _read(annotations: Path, split: str | None) -> list[Item]:
    _, path = split_file(annotations, split, r"(?:ivqa_)?(train|val|test)\.csv", "test.csv")
    return [
        Item(
            record.text("video_id"),
            record.text("video_id"),
            record.text("question"),
            "open",
            gold_texts=tuple(record.text(f"answer{number}") for number in range(1, 6)),
            clip_s=next(iter(read_spans(record)), None),
        )
        for record in read_records(path, ["video_id"])
    ]


def _find_video(folder: VideoFolder, item: Item) -> Footage | None:
    """A file named by the id alone is the whole video; one with a longer name is the clip, already cut."""
    if whole := by_name(folder, item):
        return whole
    clip = folder.find_prefixed(item.video)
    return Footage(clip) if clip else None


IVQA = Dataset("ivqa", _read, find_video=_find_video, open_metric="soft")
