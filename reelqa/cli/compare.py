"""`reelqa compare`: runs side by side."""

import json
from pathlib import Path
from typing import Annotated

import typer

from reelqa.cli.options import AsJson


def compare(
    runs: Annotated[
        list[Path], typer.Argument(help="Run folders; the first is the baseline.", metavar="RUN...")
    ],
    plot: Annotated[Path | None, typer.Option(help="Also draw a .png, .svg or .pdf file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare runs: scores, paired differences, cost and API usage."""
    from reelqa.cli.terminal import plain
    from reelqa.evals import comparison
    from reelqa.evals.comparison_plot import plot_comparison
    from reelqa.evals.comparison_table import render_comparison

    compared = comparison.compare(runs)
    print(json.dumps(compared.as_dict()) if as_json else plain(render_comparison(compared)))
    if plot:
        plot_comparison(compared, plot)
