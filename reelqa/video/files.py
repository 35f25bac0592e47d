"""Find video files and know them by their content."""

import hashlib
import os
from pathlib import Path

from reelqa.errors import VideoError

VIDEO_SUFFIXES = frozenset(
    {
        *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".mkv", ".webm", ".avi", ".divx"),
        *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".flv", ".wmv", ".asf", ".ogv", ".mxf"),
        *(".gif", ".dv", ".y4m", ".h264", ".264", ".h265", ".265", ".hevc"),
    }
)


def find_videos(folder: Path) -> list[Path]:
    """Every file under `folder` with a video's extension, sorted. Each real folder is read once."""
    videos = []
    visited = set()
    roots = [Path(folder)]
    # Linked folders wait their turn, so a file is listed under its real path where it has one here.
    for root in roots:
        for name, subfolders, files in os.walk(root):
            parent = Path(name)
            if (real := parent.resolve()) in visited:
                subfolders.clear()
                continue
            visited.add(real)
            subfolders[:] = sorted(child for child in subfolders if not child.startswith("."))
            # os.path's tests answer False where pathlib's raise, in a folder that cannot be entered.
            roots += [parent / child for child in subfolders if os.path.islink(parent / child)]  # noqa: PTH114
            paths = (parent / file for file in files if not file.startswith("."))
            videos += [
                path
                for path in paths
                if path.suffix.lower() in VIDEO_SUFFIXES and os.path.isfile(path)  # noqa: PTH113
            ]
    return sorted(videos)


def require_file(path: Path) -> None:
    """Refuse anything but a regular file with content: a pipe or a device could block for ever."""
    try:
        if not path.exists():
            raise VideoError(f"{path} does not exist. Check the path; only local files are read.")
        if not path.is_file():
            raise VideoError(f"{path} is not a regular file. Name a video file.")
        if not path.stat().st_size:
            raise VideoError(f"{path} is empty (0 bytes). Copy or download it again.")
    except OSError as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: OSError) -> VideoError:
    return VideoError(f"{path} cannot be read ({error.strerror}). Check its permissions and its drive.")


def content_id(path: Path) -> str:
    """The SHA-256 of the whole file, in hex."""
    require_file(path)
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(path, error) from error
