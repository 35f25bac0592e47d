import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelqa import Engine
from reelqa.errors import UsageError
from reelqa.video.timeline import Timeline
from reelqa.video.view import Frame, View, spread
from tests.scripted_models import colour_of


def view_of(seconds, rate=10):
    return View.of_file(None, "clip", "id", Timeline(np.arange(int(seconds * rate)) / rate, seconds, 64, 48))


def test_samples_are_the_middle_of_each_second():
    assert view_of(3).samples == [Frame(5, 0.5), Frame(15, 1.5), Frame(25, 2.5)]


def test_a_clip_under_a_second_still_has_a_sample():
    assert view_of(0.3).samples == [Frame(1, 0.1)]


def test_uniform_frames_reuse_the_samples_where_there_are_enough():
    assert set(view_of(30).uniform(8)) < set(view_of(30).samples)
    assert len(view_of(3).uniform(8)) == 8


@given(st.floats(0, 19), st.floats(0.2, 10), st.integers(1, 40))
def test_no_frame_comes_from_a_hidden_span(start, length, count):
    hidden = (start, start + length)
    inside, outside = view_of(20).only([hidden]), view_of(20).without([hidden])
    assert inside.uniform(count)
    assert all(start - 1e-5 <= frame.time_s < hidden[1] for frame in inside.uniform(count))
    assert not any(start + 1e-5 < frame.time_s < hidden[1] - 0.1 for frame in outside.uniform(count))


def test_a_hidden_frame_cannot_be_read():
    assert view_of(20).blind().uniform(8) == []
    with pytest.raises(UsageError, match="outside this view"):
        view_of(20).only([(0, 5)]).source_index(Frame(100, 10.0))


def test_a_shuffled_view_keeps_times_and_moves_pixels(colours):
    whole = Engine().open(colours)
    mixed = whole.shuffled(1)
    before, after = ([colour_of(view.image(frame)) for frame in view.samples] for view in (whole, mixed))
    assert mixed.samples == whole.samples
    assert after != before and sorted(after) == sorted(before)


@given(st.integers(0, 50), st.integers(1, 50))
def test_spread_picks_distinct_items_in_order(size, count):
    picked = spread(range(size), count)
    assert picked == sorted(set(picked)) and len(picked) == min(size, count)
