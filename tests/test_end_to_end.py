"""The default models on real clips, through the command, as a user would run it."""

import json
import subprocess
import sys

import pytest

from reelqa import Library
from tests.synthetic import write_video

pytestmark = pytest.mark.real_models


@pytest.fixture(scope="module")
def clip(tmp_path_factory, examples):
    """Four seconds each of bottles and of a black-and-white film, at 10 frames a second."""
    pictures = []
    for name in ("bottle-detection.mp4", "friday.mp4"):
        view = Library(examples / name, home=tmp_path_factory.mktemp("home")).view()
        pictures += [view.image(frame).resize((480, 320)) for frame in view.frames(0.1, (1, 5))]
    return write_video(tmp_path_factory.mktemp("real") / "clip.mp4", pictures, fps=10, size=(480, 320))


def test_an_answer_and_its_span(clip, capfd):
    question = "What is on the table before the people in hats appear?"
    command = [sys.executable, "-X", "importtime", "-m", "reelqa", "ask", str(clip), question, "--json"]
    first, again = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    answer, repeated = json.loads(first.stdout), json.loads(again.stdout)
    [evidence, *_] = answer["evidence"]
    assert "bottle" in answer["answer"].lower() and answer["grounded"]
    assert evidence["start_s"] <= 1.5 and evidence["end_s"] == pytest.approx(4, abs=0.6)
    assert evidence["frame_times_s"] == [index / 10 for index in evidence["frame_indices"]]

    assert (repeated["answer"], repeated["evidence"]) == (answer["answer"], answer["evidence"])
    assert answer["usage"]["model_calls"] > 0 == repeated["usage"]["model_calls"]
    assert [" torch.nn\n" in run.stderr for run in (first, again)] == [True, False]

    videos = Library(clip)
    chosen = videos.ask("What stands on the table?", ["a cat", "bottles of water", "a lamp"], agent="morevqa")
    assert chosen.answer == "bottles of water"
    assert videos.ask("What is the elephant eating?").status == "not_found"
    assert videos.search("water bottles", 1)[0].end_s <= 4.1
    assert capfd.readouterr() == ("", "")
