import shutil
import threading

import pytest
import uvicorn

from reelqa import Library
from reelqa.chat.worker import Worker
from reelqa.web.app import build_app
from reelqa.web.server import listen
from tests.scripted_cli import models


@pytest.fixture
def folder(tmp_path, colours):
    (tmp_path / "videos").mkdir()
    shutil.copy(colours, tmp_path / "videos")
    return tmp_path / "videos"


@pytest.fixture
def serve(folder):
    """Starts the app on loopback and gives its address."""
    running = []

    def start(token=None, **settings):
        worker, listener = Worker(), listen("127.0.0.1", 0)
        library = Library(folder, progress=worker.report, agent="morevqa", **models() | settings)
        config = uvicorn.Config(
            build_app(library, worker, token), log_config=None, timeout_graceful_shutdown=1
        )
        server = uvicorn.Server(config)
        running.append((server, threading.Thread(target=server.run, args=([listener],))))
        running[-1][1].start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield start
    for server, thread in running:
        server.should_exit = True
        thread.join()
