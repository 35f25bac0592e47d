"""Finds a split's annotation files, in a data set's own folder or in a clone of its repository."""

import re
from collections.abc import Collection
from pathlib import Path

from reelqa.errors import DataError, UsageError

_MAX_DEPTH = 3


def split_file(annotations: Path, split: str | None, pattern: str, example: str) -> tuple[str, Path]:
    """The split's name and file. The group in `pattern`, a file name's regex, is the split's name."""
    if annotations.is_file():
        match = re.fullmatch(pattern, annotations.name, re.IGNORECASE)
        return (match[1] if match else split or annotations.stem), annotations
    files = split_files(annotations, pattern, example)
    name = choose_split(annotations, split, files)
    if len(files[name]) > 1:
        first, second = files[name][:2]
        raise UsageError(f"Both {first} and {second} could be meant. Give one of them as --annotations.")
    return name, files[name][0]


def split_files(annotations: Path, pattern: str, example: str) -> dict[str, list[Path]]:
    """The matching files by split, from the level nearest the top that has any."""
    if not annotations.is_dir():
        raise DataError(f"{annotations} is not a folder. Give the data set's folder as --annotations.")
    for depth in range(_MAX_DEPTH + 1):
        files: dict[str, list[Path]] = {}
        for path in sorted(annotations.glob("*/" * depth + "*")):
            match = re.fullmatch(pattern, path.name, re.IGNORECASE)
            if match and not path.name.startswith("."):
                files.setdefault(match[1], []).append(path)
        if files:
            return files
    raise DataError(f"{annotations} has no file like {example}. Give the folder that has, as --annotations.")


def choose_split(annotations: Path, split: str | None, names: Collection[str]) -> str:
    chosen = [name for name in names if split is None or name.lower() == split.lower()]
    if len(chosen) == 1:
        return chosen[0]
    problem = "has several splits" if split is None else f'has no split "{split}"'
    raise UsageError(f"{annotations} {problem}. Give --split as one of: {', '.join(sorted(names))}.")
