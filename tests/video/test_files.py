import hashlib
import os

import pytest

from reelqa.errors import VideoError
from reelqa.video.files import content_id, find_videos


def create(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def found(folder):
    return [path.relative_to(folder).as_posix() for path in find_videos(folder)]


def test_finds_videos_and_nothing_else(tmp_path):
    folder = tmp_path / ".library"
    create(folder, "b.MP4", "a/deep/c.mkv", "d.mp4/e.webm", "notes.txt", "._b.MP4", ".trash/f.mp4")
    os.mkfifo(folder / "pipe.mp4")
    assert found(folder) == ["a/deep/c.mkv", "b.MP4", "d.mp4/e.webm"]


def test_follows_links_once(tmp_path):
    folder = tmp_path / "library"
    create(tmp_path, "library/real/a.mp4", "elsewhere/b.mp4")
    links = {
        "alias": "real",
        "real/loop": "..",
        "more": "../elsewhere",
        "self.mp4": "self.mp4",
        "x.mp4": "gone",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    assert found(folder) == ["more/b.mp4", "real/a.mp4"]


def test_survives_an_unreadable_subfolder(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):
        # Permission bits would not stop root.
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    create(tmp_path, "locked/a.mp4", "open/b.mp4")
    monkeypatch.setattr(os, "scandir", scandir)
    assert found(tmp_path) == ["open/b.mp4"]


def test_content_id_covers_every_byte(tmp_path):
    data = bytes(range(256)) * 5000
    (tmp_path / "a.mp4").write_bytes(data)
    assert content_id(tmp_path / "a.mp4") == hashlib.sha256(data).hexdigest()
    with pytest.raises(VideoError, match=r"b\.mp4 does not exist"):
        content_id(tmp_path / "b.mp4")
