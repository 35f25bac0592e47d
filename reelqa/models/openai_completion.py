"""The fields of a chat completion that reelqa reads. The SDK does not check them, so this does."""

import json
import math
from collections.abc import Sequence
from typing import Any

from pydantic import AliasPath, BaseModel, Field

from reelqa.models.replies import without_thinking

_LEAST_PROBABILITY = 1e-12  # servers write -9999 for "unlikely", which would swamp a sum of scores


class _Token(BaseModel):
    token: str
    logprob: float | None = None
    top_logprobs: list["_Token"] | None = None


class _Call(BaseModel):
    name: str = Field(validation_alias=AliasPath("function", "name"))
    arguments: str | dict[str, Any] = Field("", validation_alias=AliasPath("function", "arguments"))


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class Completion(BaseModel):
    message: _Message = Field(validation_alias=AliasPath("choices", 0, "message"))
    finish_reason: str | None = Field(None, validation_alias=AliasPath("choices", 0, "finish_reason"))
    first_token: _Token | None = Field(
        None, validation_alias=AliasPath("choices", 0, "logprobs", "content", 0)
    )
    input_tokens: int | None = Field(None, validation_alias=AliasPath("usage", "prompt_tokens"))
    output_tokens: int | None = Field(None, validation_alias=AliasPath("usage", "completion_tokens"))

    @property
    def cut(self) -> bool:
        return self.finish_reason == "length"

    @property
    def text(self) -> str:
        """The visible reply, or the first tool call written as JSON."""
        if self.message.tool_calls:
            return json.dumps(self.message.tool_calls[0].model_dump(), ensure_ascii=False)
        content = self.message.content or ""
        if isinstance(content, list):
            content = "".join(str(part.get("text", "")) for part in content)
        return without_thinking(content)

    def logprobs(self, choices: Sequence[str], chosen: str) -> tuple[float, ...] | None:
        """Each choice's log probability as the first token, if that token was the chosen one."""
        first = self.first_token
        if first is None or not first.top_logprobs or _spelling(first.token) != _spelling(chosen):
            return None
        top = [
            (_spelling(entry.token), math.exp(min(entry.logprob, 0)))
            for entry in first.top_logprobs
            if entry.logprob is not None
        ]
        if _spelling(chosen) not in dict(top):
            return None
        # An unlisted token is no likelier than the last listed one, nor than all that is left over.
        floor = min(min(p for _, p in top), 1 - sum(p for _, p in top))
        masses = [sum(p for token, p in top if token == _spelling(choice)) or floor for choice in choices]
        return tuple(math.log(max(mass, _LEAST_PROBABILITY)) for mass in masses)


def _spelling(token: str) -> str:
    """Makes one answer of " yes" and "Yes", but not of the article "a" and option A."""
    token = token.strip()
    return token.lower() if len(token) > 1 else token
