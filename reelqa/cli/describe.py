"""`reelqa describe`: a paragraph and time-stamped events."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from reelqa.cli.options import AsJson, with_settings
from reelqa.errors import UsageError


@with_settings
def describe(
    video: Annotated[Path, typer.Argument(help="A video file.")],
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Describe a video in a paragraph, and list its events with their times."""
    from reelqa import Library
    from reelqa.cli.terminal import Reporter, plain
    from reelqa.spans import clock

    if video.is_dir():
        raise UsageError(f"{video} is a folder. Name one video in it.")
    with Reporter() as reporter:
        library = Library(video, progress=reporter, **settings)
        answer = library.ask("Describe the video.", agent=settings.get("agent", "describe"))
    if as_json:
        print(json.dumps(answer.model_dump()))
    else:
        events = [f"{clock(event.start_s)}-{clock(event.end_s)}  {event.note}" for event in answer.evidence]
        print(plain("\n".join([answer.answer, "", *events]).rstrip()))
