import os
from pathlib import Path

import pytest
from hypothesis import settings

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
