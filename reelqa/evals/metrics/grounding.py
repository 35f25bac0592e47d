"""NExT-GQA's overlap of predicted and gold spans, and the scores of spans chosen without looking."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from reelqa.evals.items import Item
from reelqa.spans import Span

_THIRD_BY_CUE = {"beginning": 0, "start": 0, "middle": 1, "end": 2}
_CUES = [(cue, third, re.compile(rf"\b{cue}\b")) for cue, third in _THIRD_BY_CUE.items()]
_THRESHOLDS = {"03": 0.3, "05": 0.5}
_THIRDS = ((0.0, 1 / 3), (1 / 3, 2 / 3), (2 / 3, 1.0))
_POINTS = ((0.1, 0.1), (0.5, 0.5), (0.9, 0.9))
_WHOLE = (0.0, 1.0)

NO_SPAN = (1.0, 0.0)  # reversed, so 0 against any gold; [0, 0] would be a point inside some

# Shares of the duration: the span for a question without a cue word, and the span for each cue.
_PRIORS: dict[str, tuple[Span, Sequence[Span]]] = {
    "whole": (_WHOLE, ()),
    "centre": ((0.35, 0.65), ()),
    "point": (_POINTS[1], ()),
    "cue_or_whole": (_WHOLE, _THIRDS),
    "cue_or_middle": (_THIRDS[1], _THIRDS),
    "cue_point": (_POINTS[1], _POINTS),
}


def overlaps(
    starts: Iterable[float], ends: Iterable[float], gold: Iterable[Sequence[Span]]
) -> dict[str, list[float]]:
    """Each question's best `iop` and `iou`. The arithmetic is the official scorer's, which decides ties."""
    iops, ious = [], []
    # Conditionals stand in for min and max, whose calls would take most of the scoring time.
    for start, end, gold_spans in zip(starts, ends, gold, strict=True):
        best_iop = best_iou = 0.0
        for gold_start, gold_end in gold_spans:
            if end < gold_start or start > gold_end or start > end:
                continue
            if start == end:
                best_iop = 1.0
                break
            shared = (end if end < gold_end else gold_end) - (start if start > gold_start else gold_start)
            hull = (end if end > gold_end else gold_end) - (start if start < gold_start else gold_start)
            if (iop := shared / (end - start)) > best_iop:
                best_iop = iop
            if (iou := shared / hull) > best_iou:
                best_iou = iou
        iops.append(best_iop)
        ious.append(best_iou)
    return {"iop": iops, "iou": ious}


def grounding_metrics(spans: Iterable[Span], gold: Iterable[Sequence[Span]]) -> dict[str, Sequence[float]]:
    """Each metric's value for each question."""
    metrics: dict[str, Sequence[float]] = {}
    starts, ends = zip(*spans, strict=True)
    for kind, values in overlaps(starts, ends, gold).items():
        metrics[f"m{kind}"] = values
        for suffix, threshold in _THRESHOLDS.items():
            metrics[f"{kind}_{suffix}"] = [1.0 if value >= threshold else 0.0 for value in values]
    return metrics


def blind_priors(items: Sequence[Item]) -> dict[str, dict[str, float]]:
    """Percentages by prior and metric. Empty unless every item's duration is known."""
    by_cue: dict[int | None, tuple[list[float], list[Sequence[Span]]]] = defaultdict(lambda: ([], []))
    for item in items:
        if not item.duration_s:
            return {}
        durations, gold = by_cue[_cued_third(item.question)]
        durations.append(float(item.duration_s))
        gold.append(item.gold_spans)

    @cache  # most priors agree on most questions
    def totals(third: int | None, start: float, end: float) -> dict[str, float]:
        durations, gold = by_cue[third]
        sums = {}
        for kind, values in overlaps(
            [start * d for d in durations], [end * d for d in durations], gold
        ).items():
            ranked = sorted(filter(None, values))
            sums[f"m{kind}"] = sum(ranked)
            for suffix, threshold in _THRESHOLDS.items():
                sums[f"{kind}_{suffix}"] = len(ranked) - bisect_left(ranked, threshold)
        return sums

    priors = {}
    for name, (default, cued) in _PRIORS.items():
        parts = [totals(third, *(cued[third] if cued and third is not None else default)) for third in by_cue]
        priors[name] = {metric: 100 * sum(p[metric] for p in parts) / len(items) for metric in parts[0]}
    return priors


def _cued_third(question: str) -> int | None:
    text = question.lower()
    for cue, third, whole_word in _CUES:
        if (at := text.find(cue)) >= 0 and whole_word.search(text, at):
            return third
    return None
