from hypothesis import given
from hypothesis import strategies as st

from reelqa.evals.metrics.grounding import grounding_metrics

times = st.integers(-5, 30).map(lambda tenths: tenths / 10)
spans = st.tuples(times, times)


def by_definition(s, e, a, b):
    if s >= e:
        return float(s == e and a <= s <= b), 0
    shared = max(0, min(b, e) - max(a, s))
    return shared / (e - s), shared / (max(b, e) - min(a, s))


@given(spans, st.lists(spans.map(sorted), min_size=1, max_size=3))
def test_overlap_equals_the_definition_exactly(span, gold):
    iops, ious = zip(*(by_definition(*span, *one) for one in gold), strict=True)
    values = grounding_metrics([span], [gold])
    assert (values["miop"], values["miou"]) == ([max(iops)], [max(ious)])
    assert (values["iop_05"], values["iou_03"]) == ([max(iops) >= 0.5], [max(ious) >= 0.3])
