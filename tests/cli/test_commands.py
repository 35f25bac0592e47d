import json
import socket
import subprocess
import sys

import pytest

from reelqa.cli.terminal import plain
from tests.scripted_server import ScriptedServer, completion


def reelqa(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "reelqa", *map(str, arguments)], capture_output=True, text=True
    )


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "reelqa", "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "ask" in run.stdout and "typer" in imported
    assert not imported & {"torch", "numpy", "pydantic", "av", "langgraph"}


def test_results_go_to_stdout_and_stages_to_stderr(colours):
    with ScriptedServer(lambda request: completion("It is (B).")) as server:
        ask = ["ask", colours, "Which?", "-o", "red", "-o", "[b]green", "--agent", "blind"]
        ask += ["--model", "openai:m", "--base-url", server.url]
        as_json, as_text = reelqa(*ask, "--json"), reelqa(*ask, "--trace")
    answer = json.loads(as_json.stdout)
    keys = ["question", "status", "answer", "choice", "grounded", "confidence", "evidence", "usage", "trace"]
    assert list(answer) == keys
    assert (answer["choice"], answer["confidence"], answer["usage"]["model_calls"]) == (1, None, 1)
    assert as_text.stdout == "A guess, not grounded in the video: (B) [b]green\n"
    assert 'predict: [b]green\n  answer(question="Which?")' in as_text.stderr


def assert_one_message(run, code, words):
    assert (run.returncode, run.stdout) == (code, "")
    assert run.stderr.startswith("error: ") and run.stderr.count("\n") == 1 and words in run.stderr


@pytest.mark.parametrize("content", [None, b"", b"just some text\n" * 50])
def test_a_bad_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "clip.mp4").write_bytes(content)
    assert_one_message(reelqa("ask", tmp_path / "clip.mp4", "Who?"), 1, "clip.mp4")


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ([""], 2, "question is empty"),
        (["Who?", "--model", "gpt"], 2, "Unknown model"),
        (["Who?", "--agent", "oracle"], 2, "Unknown agent"),
        (["Who?", "--set", "morevqa.nope=1"], 2, "morevqa.nope"),
        (["Who?", "--agent", "blind", "--model", "hf:/no/such/folder"], 1, "/no/such/folder"),
    ],
)
def test_bad_arguments(colours, arguments, code, words):
    assert_one_message(reelqa("ask", colours, *arguments), code, words)


def test_a_server_that_is_down(colours):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        model = ["--model", "openai:m", "--base-url", url]
        assert_one_message(reelqa("ask", colours, "Who?", "--agent", "blind", *model), 1, url)
        doctor = reelqa("doctor", *model)
    assert doctor.returncode == 1 and "FAIL  vlm" in doctor.stdout and "ok    hardware" in doctor.stdout


def test_control_characters_do_not_reach_the_terminal():
    assert plain("a\x1b[2Jb\n") == "a\ufffd[2Jb\n"
