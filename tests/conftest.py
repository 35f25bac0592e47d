import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.synthetic import scenes, write_video

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_user_folders(tmp_path_factory, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("REELQA_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("REELQA_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the research data in ../shared, which is not distributed")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def colours(tmp_path_factory):
    """24 s of video: red, green and blue for 8 s each."""
    path = tmp_path_factory.mktemp("colours") / "colours.mp4"
    write_video(path, scenes(("red", 8), ("green", 8), ("blue", 8)))
    return path
