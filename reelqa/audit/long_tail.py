"""Whether common answers are given more often than they are true."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import StatisticsError, correlation, fmean

from reelqa.audit.findings import CommonAnswer, LongTail
from reelqa.audit.pairing import right_by_id
from reelqa.audit.trials import NotApplicable
from reelqa.evals.items import Item, predicted_text
from reelqa.evals.metrics.answers import normalize
from reelqa.evals.run_folder import Run

_MOST_SHOWN = 100


def long_tail(questions: Sequence[Item], run: Run) -> LongTail:
    frequency = Counter(normalize(item.gold_texts[0]) for item in questions if item.gold_texts)
    right = right_by_id(run.scores)
    asked = [item for item in run.items if item.gold_texts and item.id in run.answers and item.id in right]
    if not asked or len(set(frequency.values())) < 2:
        raise NotApplicable("It needs open questions with short answers, some more common than others.")
    outcomes: dict[str, list[float]] = defaultdict(list)
    for item in asked:
        outcomes[normalize(item.gold_texts[0])].append(right[item.id])
    wrong = Counter(normalize(predicted_text(item, run.predictions)) for item in asked if not right[item.id])
    answers = [
        CommonAnswer(
            answer=answer,
            frequency=count,
            asked=len(outcomes[answer]),
            accuracy=100 * fmean(outcomes[answer]) if outcomes[answer] else None,
            false_positives=wrong[answer],
        )
        for answer, count in frequency.most_common()
    ]
    return LongTail(
        r_accuracy=_pearson([(a.frequency, a.accuracy) for a in answers if a.accuracy is not None]),
        r_false_positives=_pearson([(a.frequency, a.false_positives) for a in answers]),
        answers=answers[:_MOST_SHOWN],
    )


def _pearson(pairs: Sequence[tuple[float, float]]) -> float | None:
    try:
        return round(correlation([x for x, _ in pairs], [y for _, y in pairs]), 3)
    except StatisticsError:  # one side does not vary
        return None
