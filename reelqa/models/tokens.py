"""The size of a prompt in tokens, judged without a tokenizer: a served model's is not at hand."""

import json
import re
from collections.abc import Callable

from reelqa.models.protocols import Picture, Prompt

LOCAL_IMAGE_TOKENS = 70  # 64, and their markers

# A short word is a token, and a long one several. Many tokenizers split numbers into digits.
_PIECE = re.compile(rb"[A-Z]?[a-z]{1,7}|[A-Z]{1,2}|[^ ]| {2,4}")
_TURN_TOKENS = 6  # the role markers around each message


def text_tokens(text: str) -> int:
    """Close for English. Other scripts count a token a byte, which no tokenizer exceeds."""
    return len(_PIECE.findall(text.encode(errors="replace")))


def prompt_tokens(prompt: Prompt, image_tokens: int, count: Callable[[str], int] = text_tokens) -> int:
    turns = [prompt.system, *(text for turn in prompt.examples for text in turn), prompt.lead]
    form = [prompt.schema, *map(vars, prompt.functions)] if prompt.schema or prompt.functions else None
    return (
        sum(image_tokens if isinstance(part, Picture) else count(part) for part in prompt.parts)
        + sum(count(turn) + _TURN_TOKENS for turn in turns)
        + (text_tokens(json.dumps(form)) // 2 if form else 0)  # JSON's punctuation merges
    )
