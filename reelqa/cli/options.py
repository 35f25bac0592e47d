"""The flags that all commands with models share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from reelqa.errors import UsageError

VideosPath = Annotated[Path, typer.Argument(help="A video, or a folder of videos.", metavar="PATH")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
EstimateOnly = Annotated[
    bool, typer.Option("--estimate", help="Print the likely calls, tokens, cost and time, and stop.")
]

_FLAGS: dict[str, tuple[Any, str]] = {
    "agent": (str, "witness, morevqa, jcef, viper, direct, blind, or FILE.py:NAME."),
    "effort": (str, "low, normal or high."),
    "model": (str, "The VLM and the LLM: hf:NAME_OR_FOLDER or openai:NAME."),
    "vlm": (str, "The model that sees frames."),
    "llm": (str, "The model that plans and reads text."),
    "embedder": (str, "hf:NAME_OR_FOLDER or openclip:ARCH/WEIGHTS."),
    "base_url": (str, "The server of an openai: model."),
    "concurrency": (int, "The most requests in flight to a server."),
    "max_calls": (int, "The most model calls for one question."),
    "max_tokens": (int, "The most tokens for one question."),
    "max_cost": (float, "The most that one question may cost."),
    "input_price": (float, "What a million tokens sent to the server cost."),
    "output_price": (float, "What a million tokens written by the server cost."),
    "device": (str, "auto, cpu, cuda or mps."),
    "prompts": (Path, "A folder of prompt files that replace the built-in ones."),
    "config": (Path, "A settings file, in place of reelqa.toml in your config folder."),
    "set": (list[str], "Any other setting, as NAME=VALUE or SECTION.NAME=VALUE."),
}
_RUN_FLAGS: dict[str, tuple[Any, str]] = {
    "max_run_calls": (int, "The most model calls for the whole run."),
    "max_run_tokens": (int, "The most tokens for the whole run."),
    "max_run_cost": (float, "The most that the whole run may cost."),
}


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared flags. It receives them as `settings`: keywords for `Library` or `Engine`."""
    return _with_flags(command, _FLAGS)


def with_run_settings(command: Callable[..., None]) -> Callable[..., None]:
    """For a command over many questions: also the caps of a whole run."""
    return _with_flags(command, _RUN_FLAGS | _FLAGS)


def _with_flags(command: Callable[..., None], flags: dict[str, tuple[Any, str]]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        settings = {name: value for name in flags if (value := arguments.pop(name)) is not None}
        for assignment in settings.pop("set", []):
            name, equals, value = assignment.partition("=")
            if not equals:
                raise UsageError("--set needs NAME=VALUE, such as --set context_frames=30.")
            section, _, key = name.strip().lower().replace("-", "_").rpartition(".")
            (settings.setdefault(section, {}) if section else settings)[key] = value.strip()
        command(**arguments, settings=settings)

    own = [
        parameter for name, parameter in inspect.signature(command).parameters.items() if name != "settings"
    ]
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(f"--{name.replace('_', '-')}", help=text)],
        )
        for name, (kind, text) in flags.items()
    ]
    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *shared]}
    return run
