"""ask, search and index."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from reelqa.cli.options import AsJson, VideosPath, with_settings


@with_settings
def ask(
    path: VideosPath,
    question: str,
    option: Annotated[
        list[str] | None, typer.Option("--option", "-o", help="An option; repeat for each.")
    ] = None,
    as_json: AsJson = False,
    trace: Annotated[bool, typer.Option("--trace", help="Show every call and its result.")] = False,
    report: Annotated[
        Path | None, typer.Option(help="Also write a page with the frames and trace.", metavar="FILE.html")
    ] = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Answer a question, with the time spans and frames that show it."""
    from reelqa import Library
    from reelqa.cli.terminal import Reporter, print_answer
    from reelqa.report import check_destination, write_report

    if report:
        check_destination(report)
    with Reporter(trace=trace) as reporter:
        answer = Library(path, progress=reporter, **settings).ask(question, option or ())
    if as_json:
        print(json.dumps(answer.model_dump()))
    else:
        print_answer(answer)
    if report:
        write_report(answer, report)


@with_settings
def search(
    path: VideosPath,
    query: str,
    k: Annotated[int, typer.Option("-k", help="How many moments.")] = 5,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """List the moments that best match a description."""
    from reelqa import Library
    from reelqa.cli.terminal import Reporter, evidence_lines

    with Reporter() as reporter:
        moments = Library(path, progress=reporter, **settings).search(query, k)
    if as_json:
        print(json.dumps([moment.model_dump() for moment in moments]))
    else:
        for moment, line in zip(moments, evidence_lines(moments), strict=True):
            print(f"{moment.score:.3f}  {line}")


@with_settings
def index(
    paths: Annotated[list[Path], typer.Argument(help="Videos or folders.", metavar="PATH...")],
    *,
    settings: dict[str, Any],
) -> None:
    """Index videos ahead of time. Optional: ask and search index what they need."""
    from reelqa import Engine, Library
    from reelqa.cli.terminal import Reporter, plain

    with Reporter() as reporter:
        engine = Engine(progress=reporter, **settings)
        indexed = [library.index() for library in [Library(path, engine=engine) for path in paths]]
    for shots in indexed:
        for name, count in shots.items():
            print(plain(f"{name}: {count} shots"))
