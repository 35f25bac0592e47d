"""The fast runner, for Llama-shaped language models and the SmolVLM family.

Every prompt in flight, from any thread, advances in the same forward pass.
"""

import json
import threading
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor

from reelqa.models.checkpoint import Checkpoint
from reelqa.models.local.dialogue import Dialogue, chosen
from reelqa.models.local.forest import CAPACITY, Forest
from reelqa.models.local.grammar import Grammar
from reelqa.models.local.hardware import Hardware
from reelqa.models.local.loading import cached_features, square_pixels
from reelqa.models.local.prefixes import Prefixes, Symbol
from reelqa.models.protocols import Picture, Prompt, Reply

_MAX_JOBS = 32

Branches = list[tuple[list[Symbol], int]]
Work = Generator[Branches, Tensor, Reply]


def can_pack(config: Any) -> bool:
    text = config.get_text_config()
    plain_attention = text.model_type in ("llama", "mistral", "qwen2", "qwen3")
    known_vision = config is text or config.model_type in ("smolvlm", "idefics3")
    return plain_attention and known_vision and not getattr(text, "sliding_window", None)


@dataclass(eq=False)
class _Job:
    work: Work
    size: int  # the most cache slots it can come to hold
    pictures: list[Picture]
    features: dict[str, Tensor]
    branches: Branches
    outcome: Reply | Exception | None = None


class PackedRunner:
    def __init__(self, checkpoint: Checkpoint, model: Any, dialogue: Dialogue, hardware: Hardware) -> None:
        self._checkpoint, self._model, self._dialogue, self._hardware = checkpoint, model, dialogue, hardware
        dialogue.context_tokens = min(dialogue.context_tokens, CAPACITY)
        self._decoder = getattr(model.model, "text_model", model.model)
        self._head = torch.nn.Sequential(model.lm_head)
        for part in (self._decoder, self._head):
            hardware.place_text(part)
        self._forest = Forest(self._decoder)
        self._jobs: list[_Job] = []
        self._lock = threading.Lock()

    def reply(self, prompts: Sequence[Prompt]) -> Iterator[Reply]:
        for start in range(0, len(prompts), _MAX_JOBS):
            group = prompts[start : start + _MAX_JOBS]
            texts = [self._dialogue.render(prompt) for prompt in group]
            pictures = [picture for prompt in group for picture in prompt.pictures]
            features: dict[str, Tensor] = {}
            if pictures:
                with self._lock:
                    features = cached_features(
                        self._checkpoint, pictures, self._encode, self._hardware.image_batch
                    )
            jobs = [self._start(prompt, text, features) for prompt, text in zip(group, texts, strict=True)]
            self._jobs += jobs
            try:
                for job in jobs:
                    yield self._finish(job)
            finally:
                for job in jobs:
                    self._jobs.remove(job)

    def _finish(self, job: _Job) -> Reply:
        while job.outcome is None:
            # A short wait lets this thread leave as soon as another thread's pass has finished its job.
            if self._lock.acquire(timeout=0.02):
                try:
                    self._step()
                finally:
                    self._lock.release()
        if isinstance(job.outcome, Exception):
            raise job.outcome
        return job.outcome

    def _step(self) -> None:
        batch: list[_Job] = []
        room = CAPACITY
        for job in list(self._jobs):
            if job.outcome is None and job.size <= room and len(batch) < _MAX_JOBS:
                batch.append(job)
                room -= job.size
        if not batch:
            return
        features = {key: rows for job in batch for key, rows in job.features.items()}
        branches = [branch for job in batch for branch in job.branches]
        video_ids = {picture.key: picture.video_id for job in batch for picture in job.pictures}
        # A GPU computes a prefix faster than a disk reads it.
        prefixes = Prefixes(self._checkpoint, video_ids) if self._hardware.device.type == "cpu" else None
        hidden = self._forest.read(branches, lambda symbols: self._embed(symbols, features), prefixes)
        counts = [sum(count for _, count in job.branches) for job in batch]
        for job, logits in zip(batch, self._head(hidden).split(counts), strict=True):
            try:
                job.branches = job.work.send(logits)
            except StopIteration as stop:
                job.outcome = stop.value
            except Exception as error:
                job.outcome = error

    def _start(self, prompt: Prompt, text: str, features: dict[str, Tensor]) -> _Job:
        symbols = self._symbols(text, prompt.pictures, features)
        if prompt.choices:
            choices = self._dialogue.choice_tokens(prompt, text)
            size, work = len(symbols) + sum(map(len, choices)), self._score(prompt, symbols, choices)
        else:
            size = len(symbols) + prompt.max_tokens
            work = self._write(prompt, symbols, self._dialogue.grammar(prompt, text))
        self._dialogue.check_fits(size)
        return _Job(work, size, prompt.pictures, features, next(work))

    def _score(self, prompt: Prompt, symbols: list[Symbol], choices: list[list[int]]) -> Work:
        logits = yield [([*symbols, *tokens[:-1]], len(tokens)) for tokens in choices]
        targets = torch.tensor([token for tokens in choices for token in tokens], device=logits.device)
        picked = logits.float().log_softmax(-1).gather(1, targets[:, None])
        return chosen(
            prompt, [float(part.sum()) for part in torch.split(picked, list(map(len, choices)))], len(symbols)
        )

    def _write(self, prompt: Prompt, symbols: list[Symbol], grammar: Grammar | None) -> Work:
        tokens = grammar.forced() if grammar else []
        while True:
            logits = yield [([*symbols, *tokens[: prompt.max_tokens]], 1)]
            if grammar is None:
                tokens.append(int(logits[0].argmax()))
            elif not grammar.finished:
                tokens += [grammar.pick(logits[0]), *grammar.forced()]
            ended = grammar.finished if grammar else tokens[-1] in self._dialogue.end_tokens
            if ended or len(tokens) >= prompt.max_tokens:
                return self._dialogue.written(tokens, grammar, len(symbols))

    def _symbols(self, text: str, pictures: list[Picture], features: dict[str, Tensor]) -> list[Symbol]:
        if not pictures:
            return [*self._dialogue.encode(text)]
        framed = text.replace(
            "<image>", "<fake_token_around_image><global-img><image><fake_token_around_image>"
        )
        keys = (picture.key for picture in pictures)
        image_token = self._model.config.image_token_id
        symbols: list[Symbol] = []
        for token in self._dialogue.encode(framed):
            if token == image_token:
                key = next(keys)
                symbols += [(key, position) for position in range(len(features[key]))]
            else:
                symbols.append(token)
        return symbols

    def _embed(self, symbols: list[Symbol], features: dict[str, Tensor]) -> Tensor:
        table = self._decoder.get_input_embeddings().weight
        rows: Tensor = table[[symbol if isinstance(symbol, int) else 0 for symbol in symbols]]
        seen = {row: features[s[0]][s[1]] for row, s in enumerate(symbols) if not isinstance(s, int)}
        if seen:
            rows[list(seen)] = torch.stack(list(seen.values())).to(rows)
        return rows

    @cached_property
    def _vision(self) -> tuple[Any, Any, dict[str, Any]]:
        tower, connector = self._model.model.vision_model, self._model.model.connector
        self._hardware.place_vision(tower, tower.encoder)
        connector.to(self._hardware.device, self._hardware.vision_dtype)
        return (
            tower,
            connector,
            json.loads((self._checkpoint.folder / "preprocessor_config.json").read_bytes()),
        )

    def _encode(self, images: list[Image]) -> Tensor:
        tower, connector, preprocessing = self._vision
        pixels = square_pixels(images, tower.config.image_size, preprocessing, self._hardware)
        features: Tensor = connector(tower(pixels).last_hidden_state)
        return features
