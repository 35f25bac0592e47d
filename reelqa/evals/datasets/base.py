"""What a data set provides."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from reelqa.errors import DataError
from reelqa.evals.datasets.footage import Footage, VideoFolder, by_name
from reelqa.evals.items import Item, Predictions

Reader = Callable[[Path, str | None], list[Item]]


class Dataset(NamedTuple):
    name: str
    read: Reader
    # File name to content: text as it is, anything else as JSON.
    official_files: Callable[[Sequence[Item], Predictions], dict[str, object]] = lambda items, predictions: {}
    # Turns an official prediction file with a nested layout into rows of our format.
    official_rows: Callable[[Any], Any] = lambda document: document
    find_video: Callable[[VideoFolder, Item], Footage | None] = by_name
    open_metric: Literal["exact", "soft", "judge"] = "exact"
    grounding_by_group: bool = False
    read_original: Reader | None = None  # for a probe, the unchanged items, row for row

    def load(self, annotations: Path, split: str | None = None) -> list[Item]:
        try:
            items = self.read(annotations, split)
        except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
            # Published files nest values in ways that the row reader does not check.
            raise DataError(
                f"{annotations} is not in the layout of {self.name} ({error!r}). See docs/datasets.md."
            ) from error
        if not items:
            raise DataError(f"{annotations} holds no {self.name} questions. Check --annotations and --split.")
        return items

    def locate(self, items: Sequence[Item], videos: Path) -> tuple[dict[str, Footage], list[str]]:
        """The footage of each item by its id, and the names of the videos that are not in the folder."""
        folder = VideoFolder(videos)
        found = {item.id: footage for item in items if (footage := self.find_video(folder, item))}
        return found, sorted({item.video for item in items if item.id not in found})

    def write_official(self, items: Sequence[Item], predictions: Predictions, folder: Path) -> list[Path]:
        """Write the files that the official scorer or server takes, if the data set has any."""
        files = self.official_files(items, predictions)
        for name, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content) + "\n"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        return [folder / name for name in files]
