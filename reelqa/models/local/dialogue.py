"""What both local runners share: a prompt as chat text, and tokens as a reply."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from reelqa.errors import ModelError
from reelqa.models.local.grammar import Grammar, schema_of, vocabulary
from reelqa.models.protocols import Picture, Prompt, Reply


class Dialogue:
    def __init__(self, name: str, model: Any, tokenizer: Any, template: str | None, sees: bool) -> None:
        if not (template or tokenizer.chat_template):
            template = "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}\n{% endfor %}assistant:"
        self.name, self.tokenizer, self._template, self._sees = name, tokenizer, template, sees
        config = model.config.get_text_config()
        self.context_tokens: int = getattr(config, "max_position_embeddings", 8192)
        self._vocabulary_size = config.vocab_size
        ends = model.generation_config.eos_token_id or tokenizer.eos_token_id
        self.end_tokens: list[int] = ends if isinstance(ends, list) else [ends]
        markers = [token for token in tokenizer.get_added_vocab() if len(token.strip()) > 1]
        self._markers = re.compile("|".join(map(re.escape, markers)) or "(?!)")

    def render(self, prompt: Prompt) -> str:
        if prompt.pictures and not self._sees:
            raise ModelError(f"{self.name} cannot see pictures. Name an image-text-to-text model with --vlm.")
        turns: list[tuple[str, Sequence[str | Picture]]] = [("system", [prompt.system])] * bool(prompt.system)
        for question, answer in prompt.examples:
            turns += [("user", [question]), ("assistant", [answer])]
        messages = [
            {"role": r, "content": self._content(parts)} for r, parts in [*turns, ("user", prompt.parts)]
        ]
        text: str = self.tokenizer.apply_chat_template(
            messages,
            chat_template=self._template,
            add_generation_prompt=True,
            tokenize=False,
            enable_thinking=False,
        )
        return text + _gap(text) + self._defuse(prompt.lead) if prompt.lead else text

    def encode(self, text: str) -> list[int]:
        tokens: list[int] = self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return tokens

    def choice_tokens(self, prompt: Prompt, text: str) -> list[list[int]]:
        return [self.encode(_gap(text) + self._defuse(choice)) for choice in prompt.choices]

    def grammar(self, prompt: Prompt, text: str) -> Grammar | None:
        schema = schema_of(prompt)
        return Grammar(self._vocabulary, schema, _gap(text)) if schema else None

    def check_fits(self, token_count: int) -> None:
        if token_count > self.context_tokens:
            raise ModelError(
                f"The prompt and its reply need {token_count} tokens, but {self.name} holds "
                f"{self.context_tokens}. Use fewer frames or a model with a longer context."
            )

    def written(self, tokens: list[int], grammar: Grammar | None, input_tokens: int) -> Reply:
        if grammar and not grammar.finished:
            raise ModelError(
                f"{self.name} ran out of tokens inside its JSON. Raise max_tokens in the prompt file."
            )
        text = self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return Reply(text.strip(), None, input_tokens, len(tokens))

    @cached_property
    def _vocabulary(self) -> Any:
        return vocabulary(self.tokenizer, self._vocabulary_size, self.end_tokens[0])

    def _content(self, parts: Sequence[str | Picture]) -> str | list[dict[str, str]]:
        if not self._sees:
            return self._defuse("".join(map(str, parts)))
        return [
            {"type": "text", "text": self._defuse(part)} if isinstance(part, str) else {"type": "image"}
            for part in parts
        ]

    def _defuse(self, text: str) -> str:
        """Text that spells a control token, such as <image>, stays text."""
        return self._markers.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)


def chosen(prompt: Prompt, logprobs: list[float], input_tokens: int) -> Reply:
    return Reply(prompt.choices[logprobs.index(max(logprobs))], tuple(logprobs), input_tokens, 1)


def _gap(text: str) -> str:
    return "" if text[-1].isspace() else " "
