"""The published probe files of "VideoQA in the Era of LLMs", matched to the questions being audited."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from reelqa.errors import DataError
from reelqa.evals.datasets import get_dataset
from reelqa.evals.datasets.next_ood import SPLIT_CSV
from reelqa.evals.items import Item
from reelqa.records import read_text

Pairs = dict[str, list[tuple[Item, Item]]]  # by id: original and changed, twice where a file repeats the row

_PREFIXES = "spoken_words.txt"
_FILES = {
    "temporal_exchange": ["temp_te.csv"],
    "temporal_description": ["temp_td.csv"],
    "question_answer": ["val_CQA.csv"],
    "video_answer": ["val_CVA.csv"],
    "rephrase": ["val_repQ.csv", "test_repQ.csv"],
    "ood_qa": ["test_QA.csv", "val_QA.csv"],
    "ood_va": ["test_VA_N1.csv", "val_VA_N1.csv"],
    "ood_vqa": ["test_VQA_N1.csv", "val_VQA_N1.csv"],
}
# A few shared videos do not make a data set the study's: its files would cover too little of it.
_LEAST_SHARE_OF_VIDEOS = 0.2


class Study:
    def __init__(self, folder: Path | None, questions: Sequence[Item]) -> None:
        self._questions = questions
        self._rows: dict[str, Pairs] = {}
        known = {name.lower() for names in _FILES.values() for name in names} | {_PREFIXES}
        paths = [path for depth in ("*", "*/*", "*/*/*") for path in folder.glob(depth)] if folder else []
        self._paths = {path.name.lower(): path for path in sorted(paths) if path.name.lower() in known}
        if folder and not self._paths:
            raise DataError(
                f"{folder} has no published probe file, such as {_PREFIXES} or next-qa/temp_te.csv. "
                "Give the study's folder as --published."
            )

    @cached_property
    def prefixes(self) -> list[str]:
        path = self._paths.get(_PREFIXES)
        return list(filter(None, map(str.strip, read_text(path).splitlines()))) if path else []

    def rows(self, probe: str) -> Pairs:
        if probe not in self._rows:
            paths = [self._paths[name] for name in map(str.lower, _FILES[probe]) if name in self._paths]
            self._rows[probe] = next(filter(None, map(self._matched, paths)), {})
        return self._rows[probe]

    def _matched(self, path: Path) -> Pairs:
        by_id = {(item.video, item.id): item for item in self._questions}
        by_words = {(item.video, _words(item)): item for item in self._questions}
        dataset = get_dataset(_dataset_of(path))
        changed = dataset.load(path)
        originals = dataset.read_original(path, None) if dataset.read_original else None
        if originals is not None and [item.id for item in originals] != [item.id for item in changed]:
            raise DataError(f"The rows of {path} and of its original file differ. Use the published files.")
        pairs: Pairs = {}
        for old, new in zip(originals or changed, changed, strict=True):
            ours = by_id.get((old.video, old.id)) or by_words.get((old.video, _words(old)))
            if ours and ours.task == old.task:
                pair = (_in_place_of(ours, old) if originals else ours, _in_place_of(ours, new))
                if pairs.setdefault(ours.id, []) in ([], [pair]):
                    pairs[ours.id].append(pair)
        videos = {item.video for item in self._questions}
        covered = {pair[0][0].video for pair in pairs.values()}
        return pairs if len(covered) >= _LEAST_SHARE_OF_VIDEOS * len(videos) else {}


def folder_beside(annotations: Path) -> Path | None:
    """The study's folder, where it lies next to the data set's."""
    near = annotations.resolve() if annotations.is_dir() else annotations.resolve().parent
    folders = [place / name for place in (near, near.parent) for name in ("probes", "probe-data")]
    return next((folder for folder in folders if (folder / _PREFIXES).is_file()), None)


def _dataset_of(path: Path) -> str:
    return "next_ood" if re.fullmatch(SPLIT_CSV, path.name, re.IGNORECASE) else "probe"


def _words(item: Item) -> str:
    return " ".join(re.findall(r"\w+", item.question.lower()))


def _in_place_of(ours: Item, row: Item) -> Item:
    return row._replace(id=ours.id, clip_s=ours.clip_s, details={**ours.details, **row.details})
