"""doctor: what is installed, what will run where, and what is wrong."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import typer

from reelqa.cli.options import with_settings
from reelqa.errors import ReelqaError

if TYPE_CHECKING:
    from reelqa.engine import Engine

_PACKAGES = ("reelqa", "torch", "transformers", "av", "langgraph", "openai")


@with_settings
def doctor(*, settings: dict[str, Any]) -> None:
    """Check the install, the hardware, the memory folder and the models. Downloads nothing."""
    from dataclasses import fields
    from functools import partial
    from importlib.metadata import version

    from reelqa import Engine
    from reelqa.settings import config_file

    engine = Engine(**settings)
    config = settings.get("config") or config_file()
    checks: dict[str, Callable[[], object]] = {
        "versions": lambda: ", ".join(f"{name} {version(name)}" for name in _PACKAGES),
        "settings": lambda: f"{config}{'' if config.exists() else ' (absent: defaults apply)'}",
        "hardware": partial(_hardware, engine),
        "memory": lambda: f"{engine.memory.home} (format {engine.memory.store.version})",
        **{role.name: partial(_model, getattr(engine.models, role.name)) for role in fields(engine.models)},
    }
    failed = False
    for name, check in checks.items():
        try:
            print(f"ok    {name:14}{check()}")
        except (ReelqaError, ImportError) as error:
            print(f"FAIL  {name:14}{error}")
            failed = True
    raise typer.Exit(int(failed))


def _hardware(engine: "Engine") -> object:
    from reelqa.models.local.hardware import choose_hardware

    return choose_hardware(engine.settings.device, engine.settings.precision)


def _model(model: Any) -> str:
    from reelqa.models.protocols import Prompt

    if checkpoint := getattr(model, "checkpoint", None):
        return str(model.id) if checkpoint.on_disk() else f"hf:{checkpoint.name} (downloads on first use)"
    if hasattr(model, "reply"):
        next(model.reply([Prompt(("Reply with the word ready.",), max_tokens=8)]))
        return f"{model.id} (replies)"
    return str(model.id)
