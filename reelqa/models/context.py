"""How much a chat model can read at once, known without loading it."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from reelqa.models.protocols import ChatModel, Prompt
from reelqa.models.tokens import LOCAL_IMAGE_TOKENS, prompt_tokens, text_tokens
from reelqa.settings import Settings

_LOCAL_TOKENS, _SERVED_TOKENS = 8192, 32_768  # where nothing says otherwise
_MARGIN = 1.25  # for a count made without the tokenizer; real captions came to 0.89 to 1.13 of it


@dataclass(frozen=True)
class Context:
    tokens: int
    image_tokens: int
    tokenizer_file: Path | None = None

    @classmethod
    def of(cls, model: ChatModel, settings: Settings, *, download: bool = True) -> "Context":
        if not model.local:
            return cls(settings.context_tokens or _SERVED_TOKENS, settings.image_tokens)
        checkpoint = getattr(model, "checkpoint", None)
        folder = checkpoint and (checkpoint.folder if download else checkpoint.on_disk())
        if not folder:
            return cls(settings.context_tokens or _LOCAL_TOKENS, LOCAL_IMAGE_TOKENS)
        own, tokenizer = _stated_tokens(folder), folder / "tokenizer.json"
        return cls(
            min(own, settings.context_tokens or own),
            LOCAL_IMAGE_TOKENS,
            tokenizer if tokenizer.exists() else None,
        )

    def holds(self, prompt: Prompt) -> bool:
        def fits(count: Callable[[str], int]) -> bool:
            return prompt_tokens(prompt, self.image_tokens, count) + prompt.max_tokens <= self.tokens

        # No text has more tokens than bytes, so most prompts need no tokenizer.
        return fits(lambda text: len(text.encode(errors="replace"))) or fits(self._count)

    def most(self, count: int, prompts_with: Callable[[int], Iterable[Prompt]]) -> int:
        """The largest number of items, up to `count`, whose prompts all fit. May be 0."""

        def overflows(number: int) -> bool:
            return not all(map(self.holds, prompts_with(number)))

        if not overflows(count):
            return count
        return bisect_left(range(1, min(count, self.tokens)), True, key=overflows)

    def _count(self, text: str) -> int:
        if self.tokenizer_file is None:
            return round(_MARGIN * text_tokens(text))
        return len(_tokenizer(self.tokenizer_file).encode(text, add_special_tokens=False))


@lru_cache(maxsize=8)
def _stated_tokens(folder: Path) -> int:
    try:
        config = json.loads((folder / "config.json").read_bytes())
        return int(config.get("text_config", config)["max_position_embeddings"])
    except (OSError, ValueError, KeyError):
        return _LOCAL_TOKENS  # if the folder is no model, loading it will say so


@lru_cache(maxsize=2)
def _tokenizer(file: Path) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
