"""Flags that say which videos count, and where the work runs."""

from typing import Annotated

import typer

Since = Annotated[str | None, typer.Option(help='Only what was recorded from then on: "2024-03-05 14:30".')]
Until = Annotated[str | None, typer.Option(help="Only what was recorded up to then.")]
IndexedOnly = Annotated[bool, typer.Option("--indexed-only", help="Use only what is indexed so far.")]
Scheduler = Annotated[str | None, typer.Option(help="A Dask scheduler's address.", metavar="URL")]
