"""Prompts are TOML files of strict Jinja templates. A file of the same name in `--prompts` replaces ours."""

import hashlib
import tomllib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import jinja2.sandbox
from pydantic import BaseModel, ConfigDict

from reelqa.errors import UsageError
from reelqa.models.protocols import Function, Picture, Prompt, Schema

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

_JINJA = jinja2.sandbox.SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)
_JINJA.globals["letters"] = LETTERS


class _PromptFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    user: str
    system: str = ""
    lead: str = ""
    max_tokens: int = 32
    examples: list[dict[str, Any]] = []  # each holds the template's variables and a `reply`

    @cached_property
    def template(self) -> jinja2.Template:
        return _JINJA.from_string(self.user)

    @cached_property
    def turns(self) -> tuple[tuple[str, str], ...]:
        return tuple(
            (self.template.render(example).strip(), example["reply"].strip()) for example in self.examples
        )


class PromptBook:
    def __init__(self, overrides: Path | None = None) -> None:
        self._paths = {path.stem: path for path in Path(__file__).parent.glob("*.toml")}
        if overrides is not None:
            found = {path.stem: path for path in overrides.glob("*.toml")}
            if not found:
                raise UsageError(
                    f"There are no .toml prompt files in {overrides}. "
                    f"Copy the ones to change from {Path(__file__).parent}."
                )
            self._paths |= found
        self._files: dict[str, _PromptFile] = {}

    def version(self, name: str) -> str:
        return hashlib.sha256(self._paths[name].read_bytes()).hexdigest()[:12]

    def versions(self) -> dict[str, str]:
        return {name: self.version(name) for name in sorted(self._paths)}

    def build(
        self,
        name: str,
        shown: Sequence[str | Picture] = (),
        *,
        choices: Sequence[str] = (),
        schema: Schema | None = None,
        functions: Sequence[Function] = (),
        **variables: Any,
    ) -> Prompt:
        """What is `shown` comes before the text, so that questions on the same frames share a prefix."""
        if name not in self._paths:
            raise UsageError(f"There is no prompt {name!r}. Put {name}.toml in the --prompts folder.")
        try:
            if name not in self._files:
                self._files[name] = _PromptFile(**tomllib.loads(self._paths[name].read_text("utf-8-sig")))
            file = self._files[name]
            text, examples = file.template.render(variables).strip(), file.turns
        except (OSError, ValueError, KeyError, jinja2.TemplateError) as error:
            raise UsageError(
                f"The prompt file {self._paths[name]} is not usable: {' '.join(str(error).split())}. "
                "See docs/extending.md for its format."
            ) from error
        return Prompt(
            (*shown, text),
            system=file.system.strip(),
            examples=examples,
            lead=file.lead,
            max_tokens=file.max_tokens,
            choices=tuple(choices),
            schema=schema,
            functions=tuple(functions),
        )
