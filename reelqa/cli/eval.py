"""`reelqa eval`: run an agent over a benchmark."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from reelqa.cli.options import AsJson, EstimateOnly, with_run_settings
from reelqa.cli.scope import Scheduler


@with_run_settings
def evaluate(
    dataset: Annotated[str, typer.Argument(help="nextqa, nextgqa, egoschema, custom and so on.")],
    annotations: Annotated[Path, typer.Option(help="The data set's folder, or its questions file.")],
    out: Annotated[Path, typer.Option(help="The run's folder. Name it again to resume.")],
    split: Annotated[str | None, typer.Option(help="Needed where the folder holds several.")] = None,
    videos: Annotated[Path | None, typer.Option(help="The folder of videos.")] = None,
    captions: Annotated[
        Path | None, typer.Option(help="Instead of videos: JSON of {video: [one caption a second]}.")
    ] = None,
    limit: Annotated[int | None, typer.Option(help="Ask a random sample of this many questions.")] = None,
    seed: Annotated[int, typer.Option(help="Picks the sample.")] = 0,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Leave out questions whose video is missing.")
    ] = False,
    scheduler: Scheduler = None,
    estimate: EstimateOnly = False,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Run an agent over a benchmark, and score it."""
    from reelqa.cli.failures import exit_if_any_failed
    from reelqa.cli.terminal import Reporter, plain
    from reelqa.evals import runner
    from reelqa.evals.score_table import render_scores

    with Reporter(stages=False) as reporter:
        keywords: dict[str, Any] = {"split": split, "videos": videos, "captions": captions, "limit": limit}
        keywords |= {"seed": seed, "skip_missing": skip_missing, "progress": reporter, **settings}
        if estimate:
            likely = runner.prepare(dataset, annotations, **keywords).estimate(out)
            print(likely.model_dump_json() if as_json else likely)
            return
        run = runner.evaluate(dataset, annotations, out=out, scheduler=scheduler, **keywords)
    print(json.dumps(run.flat_scores()) if as_json else plain(render_scores(run.scores)))
    exit_if_any_failed(run.answers.values())
