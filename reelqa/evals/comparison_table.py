"""A comparison as plain text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from reelqa.evals import behaviour
from reelqa.evals.comparison import UNSCALED, Column, Comparison
from reelqa.evals.metrics.intervals import Estimate
from reelqa.evals.score_table import aligned, prior_rows

_OUTCOMES = {"n": "questions", "n_missing": "missing", "n_unanswered": "abstained", "n_no_span": "no span"}


def render_comparison(comparison: Comparison) -> str:
    columns = comparison.columns
    first = columns[0]
    blocks = [
        _block("score (95% interval)", columns, lambda c: _estimates(c.run.scores.metrics)),
        _block(f"minus {first.name}, paired", columns[1:], lambda c: _estimates(c.differences, "+")),
        _block("outcomes", columns, _outcomes),
        _block("cost a question", columns, lambda c: behaviour.cost(c.run), "{:.1f}".format),
        _block(
            "API usage (calls a question)",
            columns,
            lambda c: behaviour.api_usage(c.run),
            "{0[share]:.0f}% ({0[calls]:.1f})".format,
        ),
        _block(
            "parser agrees with type",
            columns,
            lambda c: behaviour.parser_agreement(c.run),
            "{0[share]:.0f}% of {0[n]}".format,
        ),
    ]
    if priors := first.run.scores.priors:
        blocks.append(aligned([["spans", *priors["whole"]], *prior_rows(priors)]))
    for table in comparison.published:
        rows = [[name, *map(str, figures)] for name, figures in table.rows.items()]
        blocks.append(f"Published, for reference: {table.title}\n{aligned([['', *table.metrics], *rows])}")
    return "\n\n".join(filter(None, [*blocks, *comparison.notes]))


def _block(
    title: str,
    columns: Sequence[Column],
    cells_of: Callable[[Column], Mapping[str, Any]],
    show: Callable[[Any], str] = str,
) -> str:
    cells = [cells_of(column) for column in columns]
    labels = dict.fromkeys(label for column in cells for label in column)
    rows = [
        [label, *(show(column[label]) if label in column else "-" for column in cells)] for label in labels
    ]
    return aligned([[title, *(column.name for column in columns)], *rows]) if rows else ""


def _estimates(estimates: Mapping[str, Estimate], sign: str = "") -> dict[str, str]:
    texts = {}
    for name, (value, low, high, count) in estimates.items():
        form = f"{sign}.{2 if name in UNSCALED else 1}f"
        interval = "" if low is None else f" ({low:{form}} to {high:{form}})"
        texts[f"{name}, n={count}" if name != "mean_span_s" else name] = f"{value:{form}}{interval}"
    return texts


def _outcomes(column: Column) -> dict[str, int]:
    counts = column.run.scores.counts
    outcomes = {label: counts[name] for name, label in _OUTCOMES.items() if counts.get(name)}
    return outcomes | {f"failed: {kind}": count for kind, count in column.run.failures.items()}
