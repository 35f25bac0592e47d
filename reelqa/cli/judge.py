"""`reelqa judge`: grade open answers with an LLM."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from reelqa.cli.options import AsJson, with_run_settings


@with_run_settings
def judge(
    path: Annotated[Path, typer.Argument(help="A run folder, or a predictions file.")],
    dataset: Annotated[str | None, typer.Option(help="For a predictions file: its data set.")] = None,
    annotations: Annotated[Path | None, typer.Option(help="For a predictions file: the labels.")] = None,
    split: Annotated[str | None, typer.Option(help="Needed where the folder holds several.")] = None,
    judge: Annotated[str | None, typer.Option(help="hf:NAME or openai:NAME. Default: the LLM.")] = None,
    axis: Annotated[
        list[str] | None,
        typer.Option(help="qa, correctness, detail, context, temporal or consistency; repeat for each."),
    ] = None,
    limit: Annotated[int | None, typer.Option(help="Judge a random sample of this many questions.")] = None,
    seed: Annotated[int, typer.Option(help="Picks the sample.")] = 0,
    out: Annotated[
        Path | None, typer.Option(help="A file for all verdicts. Default: judged.json in a run folder.")
    ] = None,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Grade open answers against their references with an LLM."""
    from reelqa.cli.failures import exit_if_any_failed
    from reelqa.cli.terminal import Reporter, plain
    from reelqa.evals import judge as judging
    from reelqa.evals.score_table import render_scores

    with Reporter(stages=False) as reporter:
        judgement = judging.judge(
            path,
            dataset=dataset,
            annotations=annotations,
            split=split,
            axes=axis or (),
            limit=limit,
            seed=seed,
            out=out,
            progress=reporter,
            **{"judge": judge, **settings},
        )
    print(json.dumps(judgement.flat()) if as_json else plain(render_scores(judgement.scores)))
    exit_if_any_failed(judgement.verdicts)
