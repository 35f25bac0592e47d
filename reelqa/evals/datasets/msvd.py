"""MSVD-QA and MSRVTT-QA, which share a layout."""

from collections.abc import Callable
from pathlib import Path

from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.layout import split_file
from reelqa.evals.items import Item
from reelqa.records import field_name, read_records, read_text

_SPLIT_JSON = r"(.+)_qa\.json"


def msvd_names(folder: Path) -> dict[str, str]:
    """File names by `vid<number>`. Scoring does not need them, so the mapping may be absent."""
    path = folder / "youtube_mapping.txt"
    lines = read_text(path).splitlines() if path.exists() else []
    return {number: name for name, number in (line.split() for line in lines if line.strip())}


def _items(path: Path, video_name: Callable[[str], str]) -> list[Item]:
    return [
        Item(
            f"{record.text('video_id')}_{record.text('id')}",
            video_name(record.text("video_id")),
            record.text("question"),
            "open",
            gold_texts=(record.text("answer"),),
            groups=(field_name(record.text("question").split()[0]).partition("_")[0],),
        )
        for record in read_records(path, ["video_id"])
    ]


def _read_msvd(annotations: Path, split: str | None) -> list[Item]:
    _, path = split_file(annotations, split, _SPLIT_JSON, "test_qa.json")
    names = msvd_names(path.parent)
    return _items(path, lambda number: names.get(f"vid{number}", f"vid{number}"))


def _read_msrvtt(annotations: Path, split: str | None) -> list[Item]:
    _, path = split_file(annotations, split, _SPLIT_JSON, "test_qa.json")
    return _items(path, lambda number: f"video{number}")


MSVD_QA = Dataset("msvd_qa", _read_msvd)
MSRVTT_QA = Dataset("msrvtt_qa", _read_msrvtt)
