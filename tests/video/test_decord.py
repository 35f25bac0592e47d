"""Research code counts frames with decord, so an index must mean the same picture to both."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest

from reelqa.video.decode import read_frames
from reelqa.video.probe import probe

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("decord"), reason="decord is not installed")

# decord can hang and brings its own FFmpeg, so it gets a process to itself.
# It reads in order, because its seeks land on the wrong frame in some AVI files.
READ_WITH_DECORD = """
import sys, decord, numpy
reader = decord.VideoReader(sys.argv[1], num_threads=1)
indices = [len(reader) * part // 5 for part in range(1, 5)]
frames = (reader.next() for _ in range(indices[-1] + 2))
kept = {n: frame.asnumpy() for n, frame in enumerate(frames) if any(abs(n - index) < 2 for index in indices)}
around = [[kept[index + step] for step in (-1, 0, 1)] for index in indices]
numpy.savez(sys.argv[2], count=len(reader), indices=indices, around=around)
"""


def assert_agrees_with_decord(path, tmp_path):
    saved = tmp_path / "decord.npz"
    subprocess.run([sys.executable, "-c", READ_WITH_DECORD, path, saved], check=True, timeout=120)
    theirs = dict(np.load(saved))
    timeline = probe(path)
    assert timeline.frame_count == theirs["count"]
    for (index, picture), around in zip(
        read_frames(path, timeline, theirs["indices"]), theirs["around"], strict=True
    ):
        ours = np.asarray(picture.resize(around.shape[2:0:-1]), np.int16)
        before, same, after = np.abs(around - ours).mean(axis=(1, 2, 3))
        assert same < 2, f"frame {index}"
        assert same <= min(before, after), f"frame {index}"


@pytest.mark.parametrize("name", ["bottle-detection.mp4", "friday.mp4", "one-by-one-person-detection.mp4"])
def test_examples(examples, tmp_path, name):
    assert_agrees_with_decord(examples / name, tmp_path)


@pytest.mark.parametrize("name", ["5587257558.mp4", "j2Dhf-xFUxU_13_20.avi", "v_TpB_zMG3XBA.mp4"])
def test_research_videos(shared, tmp_path, name):
    assert_agrees_with_decord(shared / "data" / "videos" / name, tmp_path)
