"""Scores as plain text."""

from collections.abc import Sequence

from reelqa.evals.scoring import Scores

_COUNT_LABELS = {
    "n_missing": "missing, counted wrong",
    "n_failed": "failed, counted wrong",
    "n_unanswered": "empty or unreadable, counted wrong",
    "n_judge_failed": "judgements failed, counted as no and 0",
    "n_no_span": "without a span, scored 0 for grounding",
    "n_unknown_ids": "with ids outside these questions, ignored",
    "n_missing_original": "missing from the original predictions",
    "n_failed_original": "failed in the original predictions",
    "n_unanswered_original": "unanswered in the original predictions",
}
_PRIOR_LABELS = {
    "whole": "whole video",
    "centre": "central 30%",
    "point": "point in the middle",
    "cue_or_whole": "cue word's third, else whole",
    "cue_or_middle": "cue word's third, else middle",
    "cue_point": "point by cue word",
}


def render_scores(scores: Scores) -> str:
    counts = scores.counts
    summary = [f"{scores.dataset}: {counts['n']} questions, {counts['n_predicted']} predictions"]
    summary += [f"  {counts[name]} {label}" for name, label in _COUNT_LABELS.items() if counts.get(name)]
    blocks = ["\n".join(summary)]
    if scores.metrics:
        rows = [
            [name, f"{value:.2f}", "-" if low is None else f"{low:.2f} to {high:.2f}", str(n)]
            for name, (value, low, high, n) in scores.metrics.items()
        ]
        blocks.append(aligned([["metric", "score", "95% interval", "n"], *rows]))
    if scores.priors:
        names = list(scores.priors["whole"])
        rows = [["these predictions", *(f"{scores.metrics[name].value:.2f}" for name in names)]]
        blocks.append(aligned([["spans", *names], *rows, *prior_rows(scores.priors)]))
    return "\n\n".join([*blocks, *scores.notes])


def prior_rows(priors: dict[str, dict[str, float]]) -> list[list[str]]:
    return [
        [f"blind: {_PRIOR_LABELS[prior]}", *(f"{value:.2f}" for value in values.values())]
        for prior, values in priors.items()
    ]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )
