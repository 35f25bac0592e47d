"""`reelqa run`: answer a questions file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from reelqa.cli.options import EstimateOnly, VideosPath, with_run_settings
from reelqa.cli.scope import Scheduler


@with_run_settings
def run(
    path: VideosPath,
    questions: Annotated[Path, typer.Option(help="JSON Lines, JSON or CSV.", metavar="FILE")],
    out: Annotated[Path, typer.Option(help="One answer a line. Name it again to resume.", metavar="FILE")],
    scheduler: Scheduler = None,
    estimate: EstimateOnly = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Answer many questions about a folder, loading each model once."""
    from reelqa import Library
    from reelqa.batch import has_failed
    from reelqa.cli.failures import exit_if_any_failed
    from reelqa.cli.terminal import Reporter, plain

    if estimate:
        print(Library(path, **settings).estimate_run(questions, out))
        return
    with Reporter(stages=False) as reporter:
        rows = Library(path, progress=reporter, **settings).run(questions, out, scheduler=scheduler)
    print(plain(f"{len(rows) - sum(map(has_failed, rows))} of {len(rows)} questions answered in {out}"))
    exit_if_any_failed(rows)
