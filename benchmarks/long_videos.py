"""Peak memory of indexing a long video against a shorter one, and the time of a later `retrieve` and search.

The videos repeat a minute of small moving pictures, and the embedder is a cheap one of SigLIP's width.
`opening_mb` is what FFmpeg alone takes to open the file, for an MP4's table of frames.
"""

import argparse
import json
import tempfile
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import av
import numpy as np
from long_footage import timed
from PIL import Image

from reelqa import Engine, Library
from reelqa.tools import retrieve

WIDTH, QUERIES = 768, 200


class CheapEmbedder:
    id = "cheap"

    def embed_images(self, images):
        rows = np.stack([np.asarray(image.resize((16, 16)), np.float32).ravel() + 1 for image in images])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def embed_texts(self, texts):
        rows = np.stack(
            [np.random.default_rng(zlib.crc32(t.encode())).random(WIDTH, np.float32) for t in texts]
        )
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class NoText:
    id = "no-text"

    def read(self, image):
        return []


def build(path, minutes, fps):
    ramp = np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    with av.open(str(path), "w") as output:
        options = {"preset": "ultrafast", "g": str(2 * fps)}
        stream = output.add_stream("libx264", fps, width=64, height=48, options=options)
        pictures = (av.VideoFrame.from_ndarray(np.roll(ramp, 2 * n // fps, 1)) for n in range(60 * fps))
        packets = [packet for picture in [*pictures, None] for packet in stream.encode(picture)]
        for number in range(minutes * len(packets)):
            model = packets[number % len(packets)]
            packet = av.Packet(bytes(model))
            packet.stream, packet.time_base, packet.is_keyframe = stream, model.time_base, model.is_keyframe
            packet.pts = packet.dts = number
            output.mux(packet)


def peak_mb():
    """Not `ru_maxrss`, which a process inherits from its parent."""
    return round(int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024)


def opening_mb(path):
    before = peak_mb()
    av.open(str(path)).close()
    return peak_mb() - before


def measure(path, beside_siglip):
    if beside_siglip:
        held = Engine(home=path.with_suffix(""), device="cpu").models.embedder
        held.embed_images([Image.new("RGB", (64, 64))])
    library = Library(path, home=path.with_suffix(""), embedder=CheapEmbedder(), text_reader=NoText())
    shots, index_s = timed(library.index)
    peak = peak_mb()
    kit = library.kit()
    retrieve(kit, "the first query")
    _, retrieve_s = timed(lambda: [retrieve(kit, f"query {number}") for number in range(QUERIES)])
    _, search_s = timed(lambda: [library.search(f"search {number}") for number in range(10)])
    return {
        "shots": shots[path.name],
        "index_cpu_s": round(index_s, 1),
        "peak_mb": peak,
        "retrieve_ms": round(1000 * retrieve_s / QUERIES, 2),
        "search_ms": round(100 * search_s, 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, nargs="+", default=[3, 60, 600])
    parser.add_argument("--fps", type=int, default=25)
    parser.add_argument("--format", default="mp4", choices=["mp4", "mkv"])
    parser.add_argument("--beside-siglip", action="store_true", help="with the default embedder loaded too")
    options = parser.parse_args()
    # A new process for each job, as a process's peak never falls.
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for minutes in options.minutes:
            path = Path(scratch) / f"{minutes}.{options.format}"
            pool.submit(build, path, minutes, options.fps).result()
            figures = pool.submit(measure, path, options.beside_siglip).result()
            figures["opening_mb"] = pool.submit(opening_mb, path).result()
            print(json.dumps({"minutes": minutes, **figures}), flush=True)
