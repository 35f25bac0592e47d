"""Every error reelqa raises on purpose. A message names the cause and the fix."""

import importlib
import re
from types import ModuleType


class ReelqaError(Exception):
    """Base of all errors that are shown to users without a traceback."""


class UsageError(ReelqaError):
    """An argument or setting is wrong."""


class DataError(ReelqaError):
    """A questions, annotations or predictions file cannot be read."""


class VideoError(ReelqaError):
    """A video is missing or cannot be decoded."""


class ModelError(ReelqaError):
    """A model cannot be loaded or reached, or its reply is unusable."""

    # What the failed work used, which a server charges for all the same.
    input_tokens = 0
    output_tokens = 0


class StoreError(ReelqaError):
    """The memory folder cannot be read or written."""


class BudgetError(ReelqaError):
    """A cap on calls, tokens or cost was reached."""


class RunCapError(BudgetError):
    """The cap of a whole run was reached, so no further question is started."""

    kind = "run_cap"


class Cancelled(ReelqaError):
    """The caller cancelled the question."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UsageError(
            f"This needs reelqa's {extra} extra ({error}). Run: pip install {_packages_of(extra)}"
        ) from error


def _packages_of(extra: str) -> str:
    """By their own names, which works wherever reelqa came from: a clone, a wheel or a git URL."""
    from importlib.metadata import requires

    lines = (line.partition(";") for line in requires("reelqa") or ())
    return " ".join(f'"{name.strip()}"' for name, _, marker in lines if extra in re.findall(r"\w+", marker))
