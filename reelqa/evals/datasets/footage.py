"""Finds an item's video file under a folder."""

from pathlib import Path
from typing import NamedTuple

from reelqa.errors import DataError
from reelqa.evals.items import Item
from reelqa.spans import Span


class Footage(NamedTuple):
    path: Path
    clip_s: Span | None = None  # the part of this file that the agent may see; None is all of it


class VideoFolder:
    """Lists a folder and its subfolders once, so that data sets may nest their videos as they like."""

    def __init__(self, root: Path) -> None:
        from reelqa.video.files import find_videos  # scoring imports this module, and needs no videos

        if not root.is_dir():
            raise DataError(f"{root} is not a folder. Give the folder that holds the videos as --videos.")
        self._by_name: dict[str, list[Path]] = {}
        self._by_path: dict[str, Path] = {}
        self._by_prefix: dict[int, dict[str, list[Path]]] = {}
        for path in find_videos(root):
            relative = path.relative_to(root)
            self._by_path[relative.as_posix()] = path
            for name in {path.name, path.stem, relative.with_suffix("").as_posix()}:
                self._by_name.setdefault(name, []).append(path)

    def find(self, name: str) -> Path | None:
        """The file with this path in the folder, or with this name with or without its extension."""
        name = name.removeprefix("./")
        return self._by_path.get(name) or _only(name, self._by_name.get(name, []))

    def find_prefixed(self, prefix: str) -> Path | None:
        length = len(prefix)
        if length not in self._by_prefix:
            self._by_prefix[length] = {}
            for path in self._by_path.values():
                self._by_prefix[length].setdefault(path.name[:length], []).append(path)
        return _only(prefix, self._by_prefix[length].get(prefix, []))


def by_name(folder: VideoFolder, item: Item) -> Footage | None:
    path = folder.find(item.video)
    return Footage(path, item.clip_s) if path else None


def _only(name: str, paths: list[Path]) -> Path | None:
    if len(paths) > 1:
        first, second = sorted(paths)[:2]
        raise DataError(f'The video "{name}" may be {first} or {second}. Move one out of the folder.')
    return paths[0] if paths else None
