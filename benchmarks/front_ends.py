"""What the chat, the HTTP API and MCP add to the library's own time for a question.

    python benchmarks/front_ends.py VIDEO

Each interface gets its own process and its own copy of one memory folder, and asks the same questions:
first new to it, then again from memory, which leaves little but the overhead. REELQA_* variables apply.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from reelqa import Library

REELQA = [sys.executable, "-m", "reelqa"]
SEEDING, LOADING = "What is the main activity?", "Where is the person?"
QUESTIONS = ["What is the person holding?", "What is the person wearing?"]
REPEATS = 10

Ask = Callable[[str], float]  # returns the seconds that the library reported from inside


@contextmanager
def library(video: Path) -> Iterator[Ask]:
    program = (
        "import sys; from reelqa import Library; from reelqa.cli import _tune_process; _tune_process()\n"
        "library = Library(sys.argv[1])\n"
        "for line in sys.stdin: print(library.ask(line).usage.seconds, 's, ', flush=True)"
    )
    with _piped([sys.executable, "-c", program, str(video)], "{}\n") as ask:
        yield ask


@contextmanager
def chat(video: Path) -> Iterator[Ask]:
    with _piped([*REELQA, "chat", str(video)], "{}\n/trace\n") as ask:
        yield ask


@contextmanager
def _piped(command: list[str], template: str) -> Iterator[Ask]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as process:

        def ask(question: str) -> float:
            process.stdin.write(template.format(question))
            for line in process.stdout:
                if found := re.match(r"([\d.]+) s, ", line):
                    return float(found[1])
                if line.startswith(("error:", "Traceback")):
                    break
            raise SystemExit(f"{command} failed on {question!r}")

        yield ask


@contextmanager
def web(video: Path) -> Iterator[Ask]:
    command = [*REELQA, "serve", str(video), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://\S+", process.stdout.readline())[0]
            with httpx2.Client(base_url=address, timeout=None, trust_env=False) as client:

                def ask(question: str) -> float:
                    turn = client.post("/api/chats/timed", json={"question": question}).raise_for_status()
                    return turn.json()["answer"]["usage"]["seconds"]

                yield ask
        finally:
            process.terminate()


@contextmanager
def mcp(video: Path) -> Iterator[Ask]:
    server = StdioServerParameters(
        command=REELQA[0], args=[*REELQA[1:], "mcp", str(video)], env=dict(os.environ)
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def ask(question: str) -> float:
            result = portal.call(client.call_tool, "ask", {"question": question})
            return result.structured_content["usage"]["seconds"]

        yield ask


def timed(ask: Ask, question: str) -> tuple[float, float]:
    started = time.perf_counter()
    inside_s = ask(question)
    return time.perf_counter() - started, inside_s


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("video", type=Path)
    parser.add_argument("--seed", type=Path, help="a memory folder to start from, in place of an empty one")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        seed = arguments.seed or Path(scratch, "seed")
        if not arguments.seed:
            Library(arguments.video, home=seed).ask(SEEDING)
        print("interface  new (s)  / library  / inside  from memory (ms)  added (ms)")
        baseline = None
        for interface in (library, chat, web, mcp):
            os.environ["REELQA_HOME"] = str(shutil.copytree(seed, Path(scratch, interface.__name__)))
            with interface(arguments.video) as ask:
                ask(LOADING)
                new_s, inside_s = map(
                    sum, zip(*(timed(ask, question) for question in QUESTIONS), strict=True)
                )
                again_s = statistics.median(timed(ask, question)[0] for question in QUESTIONS * REPEATS)
            baseline = baseline or (new_s, again_s)
            print(
                f"{interface.__name__:9}  {new_s:7.2f}  {new_s / baseline[0]:9.3f}  {new_s / inside_s:8.3f}  "
                f"{1000 * again_s:16.0f}  {1000 * (again_s - baseline[1]):10.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
