"""Ask questions about videos and get the frames that prove each answer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reelqa.answer import Answer, Evidence
    from reelqa.engine import Engine
    from reelqa.errors import ReelqaError
    from reelqa.library import Library

__all__ = ["Answer", "Engine", "Evidence", "Library", "ReelqaError"]

# Imported on first use, so that `reelqa --help` starts at once.
_MODULES = {
    "Answer": "answer",
    "Evidence": "answer",
    "Engine": "engine",
    "Library": "library",
    "ReelqaError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'reelqa' has no attribute {name!r}")
    return getattr(import_module(f"reelqa.{_MODULES[name]}"), name)
