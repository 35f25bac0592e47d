"""The changed questions of "VideoQA in the Era of LLMs" (Xiao et al., 2025), and their originals."""

from pathlib import Path

from reelqa.errors import UsageError
from reelqa.evals.datasets.activitynet import find_activitynet_video
from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.layout import choose_split, split_files
from reelqa.evals.datasets.msvd import msvd_names
from reelqa.evals.datasets.nextqa import read_csv
from reelqa.evals.items import Item
from reelqa.records import read_records

_ORIGINALS = {
    "temp_te": "temp",
    "temp_td": "temp",
    "val_CQA": "val_CQA_ori",
    "val_CVA": "val_CVA_ori",
    "val_repQ": "val_repQ_ori",
    "test_repQ": "test",
}
_OPEN_FOLDERS = ("msvd", "actqa")


def _file(annotations: Path, split: str | None) -> Path:
    if annotations.is_file():
        return annotations
    found = split_files(annotations, r"(.+)\.csv", "next-qa/temp_te.csv")
    files: dict[str, Path] = {}
    for stem, paths in found.items():
        for path in paths:
            is_nested_open_set = path.parent != annotations and path.parent.name in _OPEN_FOLDERS
            name = f"{path.parent.name}_{stem}" if is_nested_open_set else stem
            if files.setdefault(name, path) != path:
                raise UsageError(f"Both {files[name]} and {path} are there. Give one as --annotations.")
    return files[choose_split(annotations, split, files)]


def _read(annotations: Path, split: str | None) -> list[Item]:
    path = _file(annotations, split)
    records = read_records(path, ["qid"])
    if "a0" in records[0].fields:
        return read_csv(path)
    names = msvd_names(path.parent)
    items = []
    for record in records:
        video = record.text("video_id")
        items.append(
            Item(
                f"{video}_{record.text('qid')}",
                names.get(f"vid{video}", f"vid{video}") if video.isdecimal() else f"v_{video}",
                record.text("question"),
                "open",
                gold_texts=(record.text("answer"),),
            )
        )
    return items


def _read_original(annotations: Path, split: str | None) -> list[Item]:
    path = _file(annotations, split)
    return _read(path.with_stem(_ORIGINALS.get(path.stem, path.stem)), None)


PROBE = Dataset("probe", _read, find_video=find_activitynet_video, read_original=_read_original)
