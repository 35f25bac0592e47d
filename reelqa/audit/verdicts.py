"""When a result counts as a flaw. A verdict needs the whole 95% interval on one side of the line."""

from reelqa.audit.findings import Change, Figure, Verdict
from reelqa.audit.trials import Expectation

MOST_HARMLESS_FLIPS = 10.0
LEAST_HARMFUL_FLIPS = 30.0
MOST_POINTS_LOST = 10.0
LEAST_EVIDENCE_GAP = 15.0
_FEWEST_QUESTIONS = 10  # with fewer, the intervals cover less than they claim


def verdict_on(change: Change, expects: Expectation | None) -> Verdict | None:
    match expects:
        case "same answers" if change.flip_rate:
            return _verdict(change.flip_rate, MOST_HARMLESS_FLIPS, should_exceed=False)
        case "other answers" if change.flip_rate:
            return _verdict(change.flip_rate, LEAST_HARMFUL_FLIPS, should_exceed=True)
        case "same accuracy" if change.change:
            found = _verdict(change.change, -MOST_POINTS_LOST, should_exceed=True)
            return found if _has_points(change.before, MOST_POINTS_LOST) else "unclear"
    return None


def verdict_on_gap(gap: Figure, accuracy: Figure | None) -> Verdict:
    found = _verdict(gap, LEAST_EVIDENCE_GAP, should_exceed=True)
    return found if _has_points(accuracy, LEAST_EVIDENCE_GAP) else "unclear"


def _has_points(accuracy: Figure | None, points: float) -> bool:
    """An agent with nothing to lose, as under exact match, would pass or fail whatever it does."""
    return accuracy is not None and accuracy.value > points


def _verdict(figure: Figure, line: float, *, should_exceed: bool) -> Verdict:
    if figure.low is None or figure.high is None or figure.n < _FEWEST_QUESTIONS:
        return "unclear"
    if figure.low <= line <= figure.high:
        return "unclear"
    return "sound" if (figure.low > line) == should_exceed else "flaw"
