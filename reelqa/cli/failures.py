"""How a command over many questions ends when some of them failed."""

import sys
from collections.abc import Iterable

import typer

from reelqa.batch import has_failed
from reelqa.cli.terminal import plain
from reelqa.journal import Row


def exit_if_any_failed(rows: Iterable[Row]) -> None:
    by_kind: dict[str, list[Row]] = {}
    for row in filter(has_failed, rows):
        by_kind.setdefault(row["error_kind"], []).append(row)
    for kind, (first, *others) in by_kind.items():
        print(
            plain(f"{1 + len(others)} failed ({kind}), such as {first['id']}: {first['error']}"),
            file=sys.stderr,
        )
    if by_kind:
        print("Run the same command to try the failed questions again.", file=sys.stderr)
        raise typer.Exit(1)
