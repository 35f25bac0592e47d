import pytest

from reelqa.audit.findings import Change, Figure
from reelqa.audit.verdicts import verdict_on, verdict_on_gap


def between(low, high):
    return Figure(value=(low + high) / 2, low=low, high=high, n=100)


@pytest.mark.parametrize(
    ("expects", "low", "high", "verdict"),
    [
        ("same answers", 0, 9, "sound"),
        ("same answers", 5, 40, "unclear"),
        ("same answers", 11, 20, "flaw"),
        ("other answers", 11, 20, "flaw"),
        ("other answers", 31, 60, "sound"),
        ("same accuracy", -9, 0, "sound"),
        ("same accuracy", -30, -11, "flaw"),
        (None, 11, 20, None),
    ],
)
def test_a_verdict_needs_the_whole_interval_on_one_side(expects, low, high, verdict):
    found = between(low, high)
    assert (
        verdict_on(Change(before=between(50, 70), after=None, change=found, flip_rate=found), expects)
        == verdict
    )


def test_an_agent_with_no_accuracy_to_lose_gets_no_verdict():
    still, hopeless = between(-3, 3), between(0, 4)
    assert (
        verdict_on(Change(before=hopeless, after=None, change=still, flip_rate=None), "same accuracy")
        == "unclear"
    )
    assert (verdict_on_gap(still, hopeless), verdict_on_gap(still, between(50, 70))) == ("unclear", "flaw")
