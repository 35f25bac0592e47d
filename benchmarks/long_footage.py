"""Long videos made from short clips, for the benchmarks of the index."""

import argparse
import tempfile
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import av

SIZE, FPS = (640, 360), 10


def clip_frames(path, start_s=0.0):
    """The clip at SIZE and FPS, as YUV arrays."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        due_s, origin_s = start_s, None
        for number, frame in enumerate(container.decode(stream)):
            time_s = number / stream.average_rate if path.suffix == ".avi" else frame.time
            origin_s = time_s if origin_s is None else origin_s
            if time_s - origin_s >= due_s - 1e-6:
                picture = frame.reformat(*SIZE, "yuv420p", threads=1).to_ndarray()
                while time_s - origin_s >= due_s - 1e-6:
                    yield picture
                    due_s += 1 / FPS


def write(path, pictures, seconds, fps=FPS):
    with av.open(str(path), "w") as output:
        options = {"preset": "ultrafast", "crf": "26", "g": str(5 * fps)}
        stream = output.add_stream("libx264", fps, width=SIZE[0], height=SIZE[1], options=options)
        stream.codec_context.thread_count = 1
        for picture in islice(pictures, round(seconds * fps)):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="yuv420p")))
        output.mux(stream.encode(None))
    return path


def timed(work):
    """The result, and the CPU seconds of the whole process."""
    started = time.process_time()
    return work(), time.process_time() - started


@contextmanager
def workplace(parser: argparse.ArgumentParser):
    """A folder to work in, and the command's options."""
    parser.add_argument("--keep", type=Path, help="a new folder that keeps the videos and their memory")
    options = parser.parse_args()
    keep = vars(options).pop("keep")
    with tempfile.TemporaryDirectory() as scratch:
        if keep:
            keep.mkdir()
        yield keep or Path(scratch), options
