"""The time of a whole question on an indexed hour, against its indexed first 3 minutes. Real models.

FOLDER is one that `indexing.py --keep` left. The questions are those of DATA about the first clips.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import av
from long_footage import timed
from PIL import Image

from reelqa import Engine, Library
from reelqa.models.protocols import Prompt

SHORT_S = 180


def opening(source, path):
    with av.open(str(source)) as container, av.open(str(path), "w") as output:
        stream = output.add_stream_from_template(container.streams.video[0])
        for packet in container.demux():
            if packet.pts * packet.time_base >= SHORT_S:
                break
            packet.stream = stream
            output.mux(packet)
    return path


def questions(data, count):
    """One about each clip, in the order of play: in turn with options and without."""
    moments, choices = (
        [json.loads(line) for line in (data / name).read_text().splitlines()]
        for name in ("moments.jsonl", "choice.jsonl")
    )
    firsts = {row["video"]: row for row in reversed(choices)}
    clips = sorted(firsts.keys() & {moment["video"] for moment in moments})[:count]
    return [(firsts[c]["question"], () if n % 2 else firsts[c]["options"]) for n, c in enumerate(clips)]


def measure(folder, data, count):
    engine, long = Engine(home=folder / "home", device="cpu"), folder / "joined.mp4"
    libraries = {
        "short": Library(opening(long, folder / "opening.mp4"), engine=engine),
        "long": Library(long, engine=engine),
    }
    for library in libraries.values():
        library.index()
    engine.models.embedder.embed_images([Image.new("RGB", (64, 64))])  # timed with the models loaded
    engine.models.embedder.embed_texts(["ready"])
    list(engine.models.vlm.reply([Prompt(("Ready?",), max_tokens=1)]))

    def ask(library, question, options, is_first):
        for each in libraries.values() if is_first else ():
            engine.memory.results.evict(each.view().video_id)
        return round(timed(partial(library.ask, question, options))[1], 1)

    asked = questions(data, count)
    for name, library in libraries.items():
        firsts = [ask(library, *each, True) for each in asked]
        # A further question on a short video finds its frames encoded; on a long one it looks elsewhere.
        further = [ask(library, *each, False) for each in asked[:-1]]
        search_s = sum(timed(partial(library.search, f"{n} {name} dogs"))[1] for n in range(10))
        figures = {"first_cpu_s": firsts, "further_cpu_s": further, "search_cpu_ms": round(100 * search_s)}
        print(json.dumps({"video": name, **figures}), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, default=4)
    measure(**vars(parser.parse_args()))
