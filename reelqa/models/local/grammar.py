"""Holding a local model to a JSON Schema while it writes."""

import json
from typing import Any

import llguidance
import llguidance.hf
import numpy as np
import torch

from reelqa.errors import ModelError
from reelqa.models.protocols import Prompt, Schema, closed_object


def schema_of(prompt: Prompt) -> Schema | None:
    if not prompt.functions:
        return prompt.schema
    calls = [
        closed_object({"name": {"const": function.name}, "arguments": function.parameters})
        for function in prompt.functions
    ]
    return {"anyOf": calls}


def vocabulary(tokenizer: Any, size: int, end_token: int) -> llguidance.LLTokenizer:
    return llguidance.hf.from_tokenizer(tokenizer, n_vocab=size, eos_token=end_token)


class Grammar:
    def __init__(self, tokens: llguidance.LLTokenizer, schema: Schema, opening: str) -> None:
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        body = json.dumps({**schema, "x-guidance": layout})
        lark = f"start: {json.dumps(opening) if opening else ''} body\nbody: %json {body}"
        self._matcher = llguidance.LLMatcher(
            tokens, llguidance.LLMatcher.grammar_from_lark(lark), log_level=0
        )
        self._check()

    @property
    def finished(self) -> bool:
        return self._matcher.is_stopped()

    def forced(self) -> list[int]:
        """Take the tokens that leave no choice, which need no forward pass each."""
        tokens = self._matcher.compute_ff_tokens()
        self._matcher.consume_tokens(tokens)
        return tokens

    def pick(self, logits: torch.Tensor) -> int:
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: len(logits)]
        token = int(np.where(allowed, logits.float().cpu().numpy(), -np.inf).argmax())
        self._matcher.consume_token(token)
        self._check()
        return token

    def _check(self) -> None:
        if self._matcher.is_error():
            raise ModelError(f"The reply's grammar failed: {self._matcher.get_error().splitlines()[0]}")
