"""Time `reelqa run` on 100 questions against a server on loopback that takes a second for each call.

    python benchmarks/served_run.py VIDEO... [--concurrency 16] [--serial]

The videos are indexed beforehand. One call at a time cannot take less than a second a call, so that floor
stands for the peer unless --serial runs it.
"""

import argparse
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from reelqa import Library
from reelqa.tools import retrieve

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.scripted_server import ScriptedServer

COLOURS = ["red", "blue", "green", "white", "black", "grey", "brown", "yellow", "orange", "pink"]
THINGS = ["car", "bottle", "door", "table", "coat", "bag", "chair", "wall", "box", "cup"]
PLAN = {"trim": "none", "conjunction": "none", "events": [], "question": "", "require_ocr": False}


def slow_reply(request):
    time.sleep(1)
    if "response_format" in request.body:
        return json.dumps(PLAN | {"qa_type": "location"})
    return "Yes" if "yes or no" in request.text else "A"


def timed_run(folder, concurrency):
    """Seconds of the whole process, and calls made."""
    home = shutil.copytree(folder / "indexed", folder / f"home{concurrency}")
    with ScriptedServer(slow_reply) as server:
        flags = ["--model=openai:slow", f"--base-url={server.url}", f"--concurrency={concurrency}"]
        files = ["--questions", folder / "questions.jsonl", "--out", home / "out.jsonl", f"--set=home={home}"]
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "reelqa", "run", folder / "videos", *files, *flags], check=True)
        return time.perf_counter() - started, len(server.requests)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--concurrency", type=int, default=16)
    parser.add_argument("--serial", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (videos := Path(scratch, "videos")).mkdir()
        for video in arguments.videos:
            shutil.copy(video, videos)
            retrieve(Library(videos, home=Path(scratch, "indexed")).kit(video.name), "anything")
        options = ["at the back", "in front", "on the left", "on the right"]
        rows = [
            {"question": f"Where is the {colour} {thing}?", "video": video.name, "options": options}
            for (colour, thing), video in zip(
                itertools.product(COLOURS, THINGS), itertools.cycle(arguments.videos)
            )
        ]
        Path(scratch, "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
        ours_s, calls = timed_run(Path(scratch), arguments.concurrency)
        serial_s = timed_run(Path(scratch), 1)[0] if arguments.serial else calls
    print(f"{len(rows)} questions, {calls} calls: {ours_s:.1f} s at a concurrency of {arguments.concurrency}")
    print(
        f"One at a time: {'' if arguments.serial else 'at least '}{serial_s:.0f} s, {serial_s / ours_s:.1f}x"
    )


if __name__ == "__main__":
    main()
