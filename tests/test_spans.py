from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelqa import spans

span_lists = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=6)


def seconds(some):
    return {second for start, end in some for second in range(int(start), int(end))}


@given(span_lists, span_lists)
def test_span_arithmetic_agrees_with_sets_of_seconds(first, second):
    merged = spans.merge(first)
    assert seconds(merged) == seconds(first)
    assert all(left[1] < right[0] for left, right in pairwise(merged))
    assert spans.length(first) == len(seconds(first))
    assert seconds(spans.intersect(first, second)) == seconds(first) & seconds(second)
    assert seconds(spans.subtract(first, second)) == seconds(first) - seconds(second)


@pytest.mark.parametrize(
    ("time_s", "decimals", "text"), [(75.9, 0, "01:15"), (59.96, 1, "01:00.0"), (3725.25, 2, "1:02:05.25")]
)
def test_clock(time_s, decimals, text):
    assert spans.clock(time_s, decimals) == text


times = st.floats(0, 172_800)
real_spans = st.lists(st.tuples(times, times), max_size=6)


@given(real_spans, real_spans)
def test_what_is_kept_and_what_is_hidden_make_up_the_whole(whole, holes):
    kept, hidden = spans.subtract(whole, holes), spans.intersect(whole, holes)
    assert spans.intersect(kept, hidden) == []
    assert spans.merge([*kept, *hidden]) == spans.merge(whole)
    assert hidden == spans.intersect(holes, whole)


@given(times, st.integers(0, 3))
def test_a_clock_reads_back_as_its_time(time_s, decimals):
    parts = [float(part) for part in spans.clock(time_s, decimals).split(":")]
    assert max(parts[-2:]) < 60
    read_s = sum(part * 60**place for place, part in enumerate(reversed(parts)))
    assert abs(read_s - time_s) <= 10**-decimals
