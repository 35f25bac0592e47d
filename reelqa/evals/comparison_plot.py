"""A comparison as a picture: each headline score with its interval, and what it cost."""

from pathlib import Path
from typing import Any

from reelqa.errors import UsageError, import_extra
from reelqa.evals import behaviour
from reelqa.evals.comparison import Comparison

_HEADLINES = {
    "acc_qa": "Accuracy (%)",
    "judge_acc": "Judged accuracy (%)",
    "acc_gqa": "Acc@GQA (%)",
    "miou": "mIoU (%)",
    "cider": "CIDEr",
    **{
        f"judge_{a}": f"{a.title()} (0 to 5)"
        for a in ("correctness", "detail", "context", "temporal", "consistency")
    },
}
_COSTS = {"frames_seen": "Frames a question", "calls": "Calls a question, with cached"}


def plot_comparison(comparison: Comparison, path: Path) -> None:
    columns = comparison.columns
    metrics = [name for name in _HEADLINES if name in comparison.metrics]
    count = len(metrics) + len(_COSTS)
    size = (1.2 + 2.6 * count, 1.3 + 0.45 * len(columns))
    figure = import_extra("matplotlib.figure", "plot").Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, count, sharey=True)
    for panel, metric in zip(panels, metrics, strict=False):
        _style(panel, _HEADLINES[metric])
        for row, column in enumerate(columns):
            if estimate := column.run.scores.metrics.get(metric):
                if estimate.low is not None:
                    panel.hlines(row, estimate.low, estimate.high, color="C0")
                panel.plot(estimate.value, row, "o", color="C0", clip_on=False)
                panel.annotate(
                    f"{estimate.value:.1f}",
                    (estimate.value, row),
                    (0, 5),
                    textcoords="offset points",
                    ha="center",
                )
        panel.set_xlim(left=0)
    costs = [behaviour.cost(column.run) for column in columns]
    costs = [cost | {"calls": cost["model_calls"] + cost["cached_calls"]} for cost in costs]
    for panel, (name, title) in zip(panels[len(metrics) :], _COSTS.items(), strict=True):
        _style(panel, title)
        bars = panel.barh(range(len(columns)), [cost[name] for cost in costs], 0.5, color="0.6")
        panel.bar_label(bars, fmt="%.1f", padding=3)
        panel.margins(x=0.2)
        panel.set_xlim(left=0)
    panels[0].set_yticks(range(len(columns)), [column.name for column in columns], parse_math=False)
    panels[0].set_ylim(len(columns) - 0.5, -0.7)
    first = columns[0].run
    figure.suptitle(f"{first.record['dataset']}, {len(first.items)} questions; lines are 95% intervals")
    try:
        figure.savefig(path, dpi=150)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot write the plot {path}: {error}. Name a .png, .svg or .pdf file.") from error


def _style(panel: Any, title: str) -> None:
    panel.set_xlabel(title)
    panel.spines[["top", "right", "left"]].set_visible(False)
    panel.tick_params(axis="y", length=0, pad=14)
