"""The runner for any other architecture: the model's own processor and `generate`, a prompt at a time."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from reelqa.models.local.dialogue import Dialogue, chosen
from reelqa.models.local.loading import quietly
from reelqa.models.protocols import Prompt, Reply


class PlainRunner:
    def __init__(self, model: Any, processor: Any, dialogue: Dialogue) -> None:
        self._model, self._processor, self._dialogue = model, processor, dialogue
        self._lock = threading.Lock()
        for tiling in ("do_image_splitting", "crop_to_patches", "do_pan_and_scan"):
            if hasattr(getattr(processor, "image_processor", None), tiling):
                setattr(processor.image_processor, tiling, False)

    def reply(self, prompts: Sequence[Prompt]) -> Iterator[Reply]:
        for prompt in prompts:
            with self._lock, quietly():
                reply = self._reply(prompt)
            yield reply

    def _reply(self, prompt: Prompt) -> Reply:
        text = self._dialogue.render(prompt)
        images = {"images": [picture.load() for picture in prompt.pictures]} if prompt.pictures else {}
        inputs = self._processor(text=text, **images, add_special_tokens=False, return_tensors="pt")
        inputs = inputs.to(self._model.device)
        length = inputs["input_ids"].shape[1]
        self._dialogue.check_fits(length + prompt.max_tokens)
        if prompt.choices:
            return chosen(prompt, self._score(inputs, self._dialogue.choice_tokens(prompt, text)), length)
        grammar = self._dialogue.grammar(prompt, text)

        def pick(_: int, logits: Tensor) -> int:
            if grammar is None:
                return int(logits.argmax())
            return self._dialogue.end_tokens[0] if grammar.finished else grammar.pick(logits)

        return self._dialogue.written(self._generate(inputs, prompt.max_tokens, pick), grammar, length)

    def _score(self, inputs: Any, choices: list[list[int]]) -> list[float]:
        next_logprobs: dict[tuple[int, ...], Tensor] = {}
        for tokens in choices:

            def force(step: int, logits: Tensor, tokens: list[int] = tokens) -> int:
                next_logprobs[tuple(tokens[:step])] = logits.float().log_softmax(-1)
                return tokens[step]

            if tuple(tokens[:-1]) not in next_logprobs:
                self._generate(inputs, len(tokens), force)
        return [
            sum(float(next_logprobs[tuple(tokens[:step])][token]) for step, token in enumerate(tokens))
            for tokens in choices
        ]

    def _generate(self, inputs: Any, max_tokens: int, pick: Callable[[int, Tensor], int]) -> list[int]:
        length = inputs["input_ids"].shape[1]

        def steer(so_far: Tensor, logits: Tensor) -> Tensor:
            only = torch.full_like(logits, -torch.inf)
            only[0, pick(so_far.shape[1] - length, logits[0])] = 0
            return only

        output = self._model.generate(
            **inputs,
            max_new_tokens=max_tokens,
            do_sample=False,
            repetition_penalty=1.0,
            use_cache=True,
            logits_processor=[steer],
        )
        tokens: list[int] = output[0, length:].tolist()
        return tokens
