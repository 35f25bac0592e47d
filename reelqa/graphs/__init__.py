"""LangGraph wiring: one graph an agent, and the registry of their names."""

import importlib
import runpy
from functools import cache
from typing import Any

from reelqa.errors import UsageError

AGENTS = {
    "witness": "reelqa.graphs.witness:WITNESS",
    "morevqa": "reelqa.graphs.published:MOREVQA",
    "jcef": "reelqa.graphs.published:JCEF",
    "direct": "reelqa.graphs.published:DIRECT",
    "blind": "reelqa.graphs.published:BLIND",
    "viper": "reelqa.graphs.viper:VIPER",
    "describe": "reelqa.graphs.describe:DESCRIBE",
}


@cache
def load_agent(name: str) -> Any:
    """The compiled graph for a registered name, or for a user's own as FILE.py:NAME or MODULE:NAME."""
    source, _, attribute = AGENTS.get(name.lower(), name).rpartition(":")
    if not source:
        raise UsageError(
            f"Unknown agent {name!r}. Use one of {', '.join(AGENTS)}, or your own as FILE.py:NAME."
        )
    try:
        names = runpy.run_path(source) if source.endswith(".py") else vars(importlib.import_module(source))
        return names[attribute].compile(checkpointer=False)
    except (OSError, ImportError, SyntaxError, KeyError, AttributeError) as error:
        raise UsageError(
            f"The agent {name!r} did not load ({error!r}). It has to name a graph: see docs/extending.md."
        ) from error
