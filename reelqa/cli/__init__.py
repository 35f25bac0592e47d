"""The `reelqa` command. Command modules import the library inside their functions, to start quickly."""

import gc
import sys

import typer

from reelqa.cli.ask import ask, index, search
from reelqa.cli.audit import audit
from reelqa.cli.chat import chat
from reelqa.cli.compare import compare
from reelqa.cli.describe import describe
from reelqa.cli.doctor import doctor
from reelqa.cli.eval import evaluate
from reelqa.cli.judge import judge
from reelqa.cli.memory import memory
from reelqa.cli.run import run
from reelqa.cli.score import score
from reelqa.cli.serve import mcp, serve
from reelqa.errors import ReelqaError, UsageError

app = typer.Typer(
    help="Ask questions about videos and get the frames that prove each answer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(ask)
app.command()(search)
app.command()(index)
app.command()(run)
app.command()(describe)
app.command()(chat)
app.command()(serve)
app.command()(mcp)
app.command("eval")(evaluate)
app.command()(score)
app.command()(judge)
app.command()(compare)
app.command()(audit)
app.add_typer(memory, name="memory")
app.command()(doctor)


def main() -> None:
    _tune_process()
    try:
        app()
    except ReelqaError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        gc.freeze()  # spares the interpreter a last sweep over torch's objects


def _tune_process() -> None:
    """Process-wide choices, which the library leaves to its host."""
    gc.set_threshold(200_000)  # importing torch and transformers otherwise runs hundreds of collections
    if sys.platform == "linux":
        import ctypes

        # glibc would hand each large tensor back to the kernel and fault it in again.
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(-3, 32 << 20)  # M_MMAP_THRESHOLD
            mallopt(-1, 512 << 20)  # M_TRIM_THRESHOLD
