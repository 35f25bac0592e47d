"""Time each feature through the library, the command, the chat, the HTTP API and MCP.

    python benchmarks/interfaces.py VIDEO

Each interface gets its own process and its own copy of one memory, in which the video is indexed and
described and one question is answered. It then gets a new question and a new query. The other cells are
served from memory, so they show what the interface itself costs. A dash marks a feature that it lacks.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from reelqa import Library

REELQA = [sys.executable, "-m", "reelqa"]
SEEDING, LOADING, QUESTION = (
    "What is the weather like?",
    "What is in the background?",
    "What is the person holding?",
)
# Column: feature, its arguments, and how many runs its median is taken over.
CELLS = {
    "New question": ("ask", {"question": QUESTION}, 1),
    "Repeated": ("ask", {"question": QUESTION}, 3),
    "New search": ("search", {"query": "something red on a road", "k": 5}, 1),
    "Describe": ("describe", {}, 3),
    "Transcript": ("transcript", {}, 3),
    "A frame": ("frames", {"frame_indices": [100], "max_side": 768}, 3),
}
IN_PROCESS = """
import json, sys
from reelqa import Library
from reelqa.toolbox import Toolbox
tools = Toolbox(Library(sys.argv[1]))
for line in sys.stdin:
    feature, arguments = json.loads(line)
    getattr(tools, feature)(**arguments)
    print("0 s, ", flush=True)
"""


def offering(features, call):
    return {feature: lambda feature=feature, **given: call(feature, given) for feature in features}


@contextmanager
def piped(command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as process:

        def send(text):
            print(text, file=process.stdin)
            for line in process.stdout:
                if re.match(r"[\d.]+ s, ", line):
                    return
                if line.startswith(("error:", "Traceback")):
                    break
            raise SystemExit(f"{command} failed on {text!r}")

        yield send


@contextmanager
def library(video):
    with piped([sys.executable, "-c", IN_PROCESS, video]) as send:
        yield offering((cell[0] for cell in CELLS.values()), lambda *call: send(json.dumps(call)))


@contextmanager
def command(video):
    def call(feature, given):
        words = [value for value in given.values() if isinstance(value, str)]
        subprocess.run([*REELQA, feature, video, *words], check=True, capture_output=True)

    yield offering(("ask", "search", "describe"), call)


@contextmanager
def chat(video):
    with piped([*REELQA, "chat", video]) as send:
        yield {"ask": lambda question: send(f"{question}\n/trace")}


@contextmanager
def web(video):
    with subprocess.Popen([*REELQA, "serve", video, "--port=0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            with httpx2.Client(base_url=address, timeout=None, trust_env=False) as client:

                def post(feature, given):
                    client.post(f"/api/{feature}", json=given).raise_for_status()

                def frames(frame_indices, max_side):
                    wanted = {"video": Path(video).name, "index": frame_indices[0], "max_side": max_side}
                    client.get("/api/frame", params=wanted).raise_for_status()

                yield offering(("ask", "search"), post) | {"frames": frames}
        finally:
            server.terminate()


@contextmanager
def mcp(video):
    server = StdioServerParameters(command=REELQA[0], args=[*REELQA[1:], "mcp", video], env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def call(feature, given):
            if portal.call(client.call_tool, feature, given).is_error:
                raise SystemExit(f"MCP failed on {feature}")

        yield offering((cell[0] for cell in CELLS.values()), call)


def timed(feature, arguments, runs):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        feature(**arguments)
        times.append(time.perf_counter() - started)
    seconds = statistics.median(times)
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video")
    video = parser.parse_args().video
    with tempfile.TemporaryDirectory() as scratch:
        seeded = Library(video, home=(seed := Path(scratch, "seed")))
        seeded.index()
        seeded.describe()
        seeded.ask(SEEDING)
        print(f"| | {' | '.join(CELLS)} |\n{'| --- ' * (len(CELLS) + 1)}|")
        for interface in (library, command, chat, web, mcp):
            os.environ["REELQA_HOME"] = str(shutil.copytree(seed, Path(scratch, interface.__name__)))
            with interface(video) as features:
                features["ask"](question=LOADING)
                cells = [
                    timed(features[name], *how) if name in features else "-" for name, *how in CELLS.values()
                ]
            print(f"| {interface.__name__} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
