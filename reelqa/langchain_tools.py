"""The tools for LangChain and LangGraph agents."""

import base64
import contextvars
import functools
import inspect
from collections.abc import Callable
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from reelqa.errors import ReelqaError
from reelqa.library import Library
from reelqa.toolbox import TOOL_NAMES, Still, Toolbox


def video_tools(library: Library) -> list[BaseTool]:
    """list_videos, ask, search, describe, transcript and frames. An error goes back to the model as text."""
    methods = [getattr(Toolbox(library), name) for name in TOOL_NAMES]
    return [
        StructuredTool.from_function(
            _wrapped(method), description=inspect.getdoc(method), handle_tool_error=True
        )
        for method in methods
    ]


def _wrapped(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(**arguments: Any) -> Any:
        try:
            # In an empty context, or our graph would inherit the caller's checkpointer and tracers.
            result = contextvars.Context().run(method, **arguments)
        except ReelqaError as error:
            raise ToolException(str(error)) from error
        return [block for still in result for block in _blocks(still)] if isinstance(result, list) else result

    return call


def _blocks(still: Still) -> list[dict[str, str]]:
    image = {"type": "image", "base64": base64.b64encode(still.jpeg).decode(), "mime_type": "image/jpeg"}
    return [{"type": "text", "text": still.caption}, image]
