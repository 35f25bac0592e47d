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

_FLAGS: dict[str, tuple[Any, str]] = {
    "agent": (str, "witness, morevqa, jcef, viper, direct, blind, or FILE.py:NAME."),
    "effort": (str, "low, normal or high."),
    "model": (str, "The VLM and the LLM: hf:NAME_OR_FOLDER or openai:NAME."),
    "vlm": (str, "The model that sees frames."),
    "llm": (str, "The model that plans and reads text."),
    "embedder": (str, "hf:NAME_OR_FOLDER or openclip:ARCH/WEIGHTS."),
    "base_url": (str, "The server of an openai: model."),
    "concurrency": (int, "The most requests in flight to a server."),
    "device": (str, "auto, cpu, cuda or mps."),
    "prompts": (Path, "A folder of prompt files that replace the built-in ones."),
    "config": (Path, "A settings file, in place of reelqa.toml in your config folder."),
    "set": (list[str], "Any other setting, as NAME=VALUE or SECTION.NAME=VALUE."),
}


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared flags. It receives them as `settings`: keywords for `Library` or `Engine`."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        settings = {name: value for name in _FLAGS if (value := arguments.pop(name)) is not None}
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
        for name, (kind, text) in _FLAGS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *shared]}
    return run
