"""The `reelqa` command. Command modules import the library inside their functions, to start quickly."""

import sys

import typer

from reelqa.cli.score import score
from reelqa.errors import ReelqaError, UsageError

app = typer.Typer(
    help="Ask questions about videos and get the frames that prove each answer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(score)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    try:
        app()
    except ReelqaError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
