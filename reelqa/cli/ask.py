"""ask, search and index."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from reelqa.cli.options import AsJson, EstimateOnly, VideosPath, with_settings
from reelqa.cli.scope import IndexedOnly, Scheduler, Since, Until
from reelqa.errors import UsageError

_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")


@with_settings
def ask(
    path: VideosPath,
    question: str,
    option: Annotated[
        list[str] | None, typer.Option("--option", "-o", help="An option; repeat for each.")
    ] = None,
    since: Since = None,
    until: Until = None,
    indexed_only: IndexedOnly = False,
    as_json: AsJson = False,
    estimate: EstimateOnly = False,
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
        library = Library(path, progress=reporter, **settings)
        likely = library.estimate(question, option or ())
        if estimate:
            print(likely.model_dump_json() if as_json else likely)
            return
        likely.announce(reporter)
        answer = library.ask(question, option or (), since=since, until=until, indexed_only=indexed_only)
    if as_json:
        print(json.dumps(answer.model_dump()))
    else:
        print_answer(answer)
    if report:
        write_report(answer, report)


@with_settings
def search(
    path: VideosPath,
    query: Annotated[str | None, typer.Argument(help="Words, or the name of an image file.")] = None,
    image: Annotated[Path | None, typer.Option(help="Find what looks like this picture.")] = None,
    k: Annotated[int, typer.Option("-k", help="How many moments.")] = 5,
    since: Since = None,
    until: Until = None,
    indexed_only: IndexedOnly = False,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """List the moments that best match words or a picture, in frames, speech, text and captions."""
    from reelqa import Library
    from reelqa.cli.terminal import Reporter, evidence_lines

    if (query is None) == (image is None):
        raise UsageError("Give either words to search for or --image FILE.")
    wanted = image or query or ""
    if query and query.lower().endswith(_IMAGE_SUFFIXES) and os.path.isfile(query):  # noqa: PTH113
        wanted = Path(query)
    with Reporter() as reporter:
        library = Library(path, progress=reporter, **settings)
        moments = library.search(wanted, k, since=since, until=until, indexed_only=indexed_only)
    if as_json:
        print(json.dumps([moment.model_dump() for moment in moments]))
    else:
        for moment, line in zip(moments, evidence_lines(moments), strict=True):
            print(f"{moment.score:.3f}  {line}")


@with_settings
def index(
    paths: Annotated[list[Path], typer.Argument(help="Videos or folders.", metavar="PATH...")],
    scheduler: Scheduler = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Index videos ahead of time. Optional: ask and search index what they need."""
    from reelqa import Engine, Library
    from reelqa.cli.terminal import Reporter, plain

    with Reporter() as reporter:
        engine = Engine(progress=reporter, **settings)
        libraries = [Library(path, engine=engine) for path in paths]
        indexed = [library.index(scheduler=scheduler) for library in libraries]
    for shots in indexed:
        for name, count in shots.items():
            print(plain(f"{name}: {count} shots"))
