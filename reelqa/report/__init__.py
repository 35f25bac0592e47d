"""HTML: an answer as a page to share or a notebook's cell, and the templates of other reports."""

import base64
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from reelqa.answer import Answer
from reelqa.errors import UsageError, VideoError
from reelqa.spans import clock

if TYPE_CHECKING:
    from jinja2 import Environment

    from reelqa.video.view import View

_FRAME_SIDE = 640


def render(answer: Answer, views: Mapping[str, "View"], *, whole_page: bool) -> str:
    from reelqa.report.stills import jpeg, read_stills

    pictures: dict[tuple[str, int], str] = {}
    for name, view in views.items():
        cited = [index for item in answer.evidence if item.video == name for index in item.frame_indices]
        try:
            for index, image in read_stills(view, cited, _FRAME_SIDE):
                pictures[name, index] = base64.b64encode(jpeg(image)).decode()
        except VideoError:
            continue  # the video was moved; the page says which frames it lacks
    return fill("answer.html", answer=answer, pictures=pictures, whole_page=whole_page)


def fill(template: str, **variables: object) -> str:
    """One of this folder's templates, with all text escaped."""
    page = _templates().get_template(template).render(variables)
    return page.encode(errors="replace").decode()  # a file name need not be Unicode


def check_destination(path: Path) -> None:
    """Before the question, so that a slip of the keyboard costs neither the wait nor another file."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"The report cannot go to {path}. Name an .html file in a folder that exists.")


def write_report(answer: Answer, path: Path) -> None:
    check_destination(path)
    page = answer.to_html()
    try:
        path.write_text(page, "utf-8")
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}. Choose another place.") from error


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=PackageLoader("reelqa.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"clock": clock, "json": lambda value: json.dumps(value, ensure_ascii=False)}
    return pages
