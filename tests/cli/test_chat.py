import os
import shutil
import subprocess
import sys
import termios

import pexpect
import pytest
from pexpect.fdpexpect import fdspawn
from PIL import Image

from reelqa.video.probe import probe
from tests.scripted_cli import COMMAND
from tests.scripted_models import colour_of
from tests.synthetic import scenes, write_video

UP, LEFT, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x03", "\x04"
# pexpect.spawn runs Python in a fork of this process, which can deadlock on other tests' threads.
# A test run in the background inherits an ignored Ctrl-C.
TAKE_TERMINAL = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
os.login_tty(0)
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture
def terminal(monkeypatch, examples, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(examples.parent))
    environment = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "REELQA_AGENT": "morevqa"}
    started = []

    def start(*arguments):
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (40, 200))
        command = [sys.executable, "-c", TAKE_TERMINAL, *COMMAND, "chat", *arguments]
        process = subprocess.Popen(command, stdin=theirs, env=environment, cwd=tmp_path)
        os.close(theirs)
        child = fdspawn(ours, encoding="utf-8", timeout=60)
        child.wait = process.wait
        started.append((process, child))
        return child

    yield start
    for process, child in started:
        process.kill()
        process.wait()
        child.close()


def enter(child, keys, *expected):
    child.expect_exact("\x1b[?2004h")  # the prompt has taken over the keyboard
    child.send(keys + "\r")
    for text in expected:
        child.expect_exact(text)


def test_a_chat_in_a_terminal(terminal, colours, tmp_path):
    folder = tmp_path / "videos"
    folder.mkdir()
    shutil.copy(colours, folder)
    write_video(folder / "sun.mp4", scenes(("yellow", 3)))
    chat = terminal(folder)
    enter(chat, "what happens at 0:12?", "Choose the video")
    enter(chat, "/video COL")
    enter(
        chat, f"what happens at 0:2?{LEFT * 2}1", "resolve: What happens? (00:09.5-00:14.5)", "It is green."
    )
    enter(chat, "/trace", "caption(", "model calls")
    enter(chat, "/frames stills", "Saved stills/colours-frame-")
    (tmp_path / "cut.mp4").write_text("mine")
    enter(chat, "/clip cut.mp4", "Saved cut-2.mp4")
    enter(chat, "Does the blue wall move slowly?", "Working")
    chat.send(CTRL_C)
    chat.expect_exact("Cancelled.")
    enter(chat, "and at 0:03?", "It is red.")
    enter(chat, "/quit")
    chat.expect(pexpect.EOF)
    assert chat.wait() == 0
    assert {colour_of(Image.open(path)) for path in (tmp_path / "stills").iterdir()} == {"green"}
    assert (tmp_path / "cut.mp4").read_text() == "mine" and 0 < probe(tmp_path / "cut-2.mp4").duration_s < 5.2

    chat = terminal(folder, "--continue")
    chat.expect_exact("the last 2 of 2 questions")
    enter(chat, UP, "resolve: What happens? (00:00.5-00:05.5)", "It is red.")
    enter(chat, "/chats", "3 asked  what happens at 0:12?")
    chat.expect_exact("\x1b[?2004h")
    chat.send(CTRL_D)
    chat.expect(pexpect.EOF)
    assert chat.wait() == 0


def test_piped_lines_go_on_after_an_error_and_report_it(colours, examples):
    run = subprocess.run(
        [*COMMAND, "chat", colours, "--agent", "morevqa"],
        input="/frames\n/nope\nwhat happens at 0:20\n",
        capture_output=True,
        text=True,
        cwd=examples.parent,
    )
    assert run.returncode == 1 and run.stdout.startswith("It is blue.")
    assert "no answer yet" in run.stderr and "no command /nope" in run.stderr
