"""Commands that are killed, crowded or starved of disk. Each is forked from one warm process, to be quick.

    python -m tests.memory.crashes kill|crowd|starve FOLDER

FOLDER holds `videos` and `questions.jsonl`. Each trial leaves a folder of its own for the tests to inspect.
"""

import os
import random
import resource
import shutil
import signal
import sqlite3
import sys
import traceback
from functools import partial
from pathlib import Path

from reelqa.chat import Chats
from reelqa.errors import StoreError
from reelqa.evals.runner import evaluate
from tests.folders.footage import library_of
from tests.scripted_models import ColourEmbedder, ScriptedChat, see_colours

KILLS = {"index": 16, "run": 17, "eval": 17}
REFUSED = 3  # the exit code for a `StoreError`


class Loggers:
    """Models that write each piece of their work to a file, which outlives a kill."""

    def __init__(self, path):
        self.file = os.open(path or os.devnull, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.chat, self.embedder = ScriptedChat(self._reply), ColourEmbedder()
        self.embedder.embed_images = self._embed

    def _reply(self, prompt):
        os.write(self.file, b"reply\n")
        return see_colours(prompt)

    def _embed(self, images):
        os.write(self.file, b"embed\n")
        return ColourEmbedder().embed_images(images)


def work(command, folder, trial, *, log=True, out="out"):
    trial.mkdir(parents=True, exist_ok=True)
    models = Loggers(log and trial / "calls")
    library = library_of(
        folder / "videos", home=trial / "home", model=models.chat, embedder=models.embedder, concurrency=1
    )
    if command == "index":
        library.index()
    elif command == "run":
        library.run(folder / "questions.jsonl", trial / out / "answers.jsonl")
    elif command == "eval":
        labelled = folder / "labelled.jsonl"
        evaluate("custom", labelled, videos=folder / "videos", out=trial / out, engine=library.engine)
    else:
        Chats(library).ask(out, "Where is the blue wall?")


def start(action):
    if child := os.fork():
        return child
    try:
        action()
        os._exit(0)
    except BaseException as error:
        traceback.print_exc()
        os._exit(REFUSED if isinstance(error, StoreError) else 1)


def finish(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def at_each_write(callback):
    """Before each change to a database, inside transactions too, and each file that is written or renamed."""
    connect = sqlite3.connect

    def traced(*arguments, **keywords):
        connection = connect(*arguments, **keywords)
        connection.set_trace_callback(
            lambda sql: (
                sql.startswith(("INSERT", "UPDATE", "DELETE", "COMMIT"))
                and "Settings" not in sql
                and callback()
            )
        )
        return connection

    def audit(event, arguments):
        if event == "os.rename" or (event == "open" and arguments[2] & os.O_WRONLY):
            callback()

    sqlite3.connect = traced
    sys.addaudithook(audit)


def kill(folder):
    side_by_side(partial(kill_during, command, folder) for command in KILLS)


def side_by_side(actions):
    """They spend most of their time waiting for the disk."""
    assert not any([finish(child) for child in [start(action) for action in actions]])  # noqa: C419


def kill_during(command, folder):
    calm, kills = folder / "trials" / command / "calm", KILLS[command]

    def count_writes():
        writes = []
        at_each_write(lambda: writes.append(1))
        work(command, folder, calm)
        (calm / "writes").write_text(str(len(writes)))

    def die(trial, point):
        left = iter(range(point))
        at_each_write(lambda: next(left, None) is None and os.kill(os.getpid(), signal.SIGKILL))
        work(command, folder, trial)

    assert finish(start(count_writes)) == 0
    writes, chance = int((calm / "writes").read_text()), random.Random(command)
    for part in range(kills):  # one point in each equal part of the work
        point = chance.randrange(part * writes // kills, (part + 1) * writes // kills)
        trial = calm.with_name(str(point)) / "resumed"
        assert finish(start(partial(die, trial, point))) == -signal.SIGKILL
        shutil.copytree(trial, trial.with_name("killed"))
        assert finish(start(partial(work, command, folder, trial))) == 0


def crowd(folder):
    work("run", folder, folder / "trials/calm")
    for round_ in range(3):
        trial = folder / "trials" / str(round_)
        gate, opener = os.pipe()

        def together(command, out, gate=gate, trial=trial):
            os.read(gate, 1)
            work(command, folder, trial, out=out)

        jobs = [("run", "a"), ("run", "b"), ("index", "c"), ("chat", "d"), ("chat", "e")]
        children = [start(partial(together, *job)) for job in jobs]
        os.write(opener, bytes(len(jobs)))
        assert [finish(child) for child in children] == [0] * len(jobs)


def starve(folder):
    side_by_side(partial(starve_during, command, folder) for command in ("run", "eval"))


def starve_during(command, folder):
    """No file may grow past a size, which fails writes as a full disk does and needs no privileges."""

    def starved(trial, size):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        work(command, folder, trial, log=False)

    work(command, folder, folder / "trials" / command / "calm")
    for size, is_indexed in ((0, False), (20_000, False), (90_000, False), (150_000, False), (40_000, True)):
        trial = folder / "trials" / command / str(size)
        assert not is_indexed or finish(start(partial(work, "index", folder, trial))) == 0
        assert finish(start(partial(starved, trial, size))) == REFUSED, (command, size)
        assert finish(start(partial(work, command, folder, trial))) == 0


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    for command in ("index", "eval", "chat"):  # imports what the forks will need
        work(command, folder, folder / "warm-up")
    {"kill": kill, "crowd": crowd, "starve": starve}[sys.argv[1]](folder)
