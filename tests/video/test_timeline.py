import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelqa.errors import UsageError
from reelqa.video.timeline import SEEK_POINT, Timeline


@st.composite
def timelines(draw):
    times_s = np.cumsum(draw(st.lists(st.floats(1e-6, 3000), min_size=1, max_size=40)))
    return Timeline(
        times_s=times_s,
        duration_s=float(times_s[-1]) + 0.04,
        width=draw(st.integers(1, 8192)),
        height=draw(st.integers(1, 8192)),
        has_audio=draw(st.booleans()),
        damage=draw(st.none() | st.text()),
        rotation=draw(st.sampled_from([0, 90, 180, 270])),
        packet_numbers=np.array(draw(st.permutations(range(len(times_s))))),
        seek_points=np.array([(0, draw(st.integers(-(2**63), 2**63 - 1)), 48, 700)], SEEK_POINT),
    )


@given(timelines())
def test_index_to_time_and_back(timeline):
    indices = list(range(timeline.frame_count))
    assert [timeline.index_at(timeline.time_of(index)) for index in indices] == indices


@given(timelines(), st.floats(-10, 10_000) | st.floats(allow_nan=False))
def test_the_frame_on_screen_is_the_last_to_have_appeared(timeline, time_s):
    appeared = [index for index, start_s in enumerate(timeline.times_s) if start_s <= time_s + 1e-7]
    assert timeline.index_at(time_s) == max(appeared, default=0)


@given(timelines())
def test_bytes_keep_every_field(timeline):
    restored = Timeline.from_bytes(timeline.to_bytes())
    for field in fields(Timeline):
        np.testing.assert_equal(getattr(restored, field.name), getattr(timeline, field.name))


def test_rounding_does_not_pick_the_frame_before():
    assert Timeline(np.arange(5) * 0.1, 0.5, 64, 48).index_at(0.3) == 3


def test_errors_state_the_valid_range():
    timeline = Timeline(np.arange(5) / 10, 0.5, 64, 48)
    for index in (-1, 5):
        with pytest.raises(UsageError, match="from 0 to 4"):
            timeline.time_of(index)
    with pytest.raises(UsageError, match=r"from 0 to 0\.5"):
        timeline.index_at(float("nan"))


def test_stored_timelines_load_without_pyav(pytestconfig):
    code = "import sys, reelqa.video.timeline, reelqa.video.files; sys.exit('av' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=pytestconfig.rootpath).returncode == 0
