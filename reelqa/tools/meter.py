"""The one gate that every model call passes: it answers from memory, counts, and enforces caps."""

import copy
import json
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import asdict

import numpy as np

from reelqa.answer import Usage
from reelqa.errors import Cancelled, ModelError
from reelqa.memory.results import Results, digest
from reelqa.models.protocols import ChatModel, Detection, Detector, Embedder, Picture, Prompt, Reply, Vectors
from reelqa.models.tokens import prompt_tokens
from reelqa.tools.caps import Allowance, Spend, Tariff


class Meter:
    """Serves one question, on one thread."""

    def __init__(
        self,
        results: Results,
        tariff: Tariff,
        allowances: Sequence[Allowance],
        cancel: threading.Event | None = None,
    ) -> None:
        self.usage = Usage()
        self._results, self._tariff, self._allowances, self._cancel = results, tariff, allowances, cancel
        self._seen: set[str] = set()
        self._video_id = ""

    def about(self, video_id: str) -> "Meter":
        """On the same count. What it keeps is forgotten with that video, as even a text may quote it."""
        meter = copy.copy(self)
        meter._video_id = video_id
        return meter

    def check_cancelled(self) -> None:
        if self._cancel and self._cancel.is_set():
            raise Cancelled("The question was cancelled.")

    def count(self, calls: int, cached: int = 0) -> None:
        """Call this before a model runs."""
        self.check_cancelled()
        self._take(Spend(calls))
        self.usage.model_calls += calls
        self.usage.cached_calls += cached

    def see(self, pictures: Sequence[Picture]) -> None:
        self._seen.update(picture.key for picture in pictures)
        self.usage.frames_seen = len(self._seen)

    def chat(self, model: ChatModel, prompts: Sequence[Prompt]) -> list[Reply]:
        keys = [_prompt_key(model, prompt) for prompt in prompts]
        stored = {key: self._results.get(key) for key in keys}
        missing = {key: prompt for key, prompt in zip(keys, prompts, strict=True) if stored[key] is None}
        self.count(0, len(prompts) - len(missing))
        self.see([picture for prompt in prompts for picture in prompt.pictures])
        with closing(self.replies(model, list(missing.values()))) as replies:
            for (key, prompt), reply in zip(missing.items(), replies, strict=True):
                stored[key] = data = json.dumps([reply.text, reply.logprobs]).encode()
                video_id = prompt.pictures[0].video_id if prompt.pictures else self._video_id
                self._results.put(key, data, video_id)
                self.check_cancelled()
        rows = [json.loads(stored[key] or b"") for key in keys]
        return [Reply(text, logprobs and tuple(logprobs)) for text, logprobs in rows]

    def replies(self, model: ChatModel, prompts: Sequence[Prompt]) -> Generator[Reply]:
        """Counted and capped, but not remembered.

        The prompts' likely size is set aside first, so that questions in flight cannot pass a cap together.
        """
        if not prompts:
            return
        is_capped = any(allowance.is_capped for allowance in self._allowances)
        sizes = [self._likely(model, prompt) if is_capped else Spend() for prompt in prompts]
        held = Spend(0, sum(size.tokens for size in sizes), sum(size.cost for size in sizes))
        self._take(held._replace(calls=len(prompts)))
        self.usage.model_calls += len(prompts)
        stream = _closable(model, prompts)
        try:
            for number, (size, reply) in enumerate(zip(sizes, stream, strict=True), 1):
                self._charge(model, reply)
                yield reply
                # The reply may have been dearer than was likely: check that the rest still fit.
                self._settle(held, Spend())
                rest, held = held.plus(size, -1), Spend()
                if number < len(prompts):
                    self._take(rest)
                    held = rest
        except ModelError as error:
            self._charge(model, error)
            raise
        finally:
            stream.close()  # withdraws the requests that are still waiting
            self._settle(held, Spend())

    def embed_texts(self, embedder: Embedder, texts: Sequence[str]) -> Vectors:
        keys = {text: digest(embedder.id, text) for text in texts}
        stored = {text: self._results.get(key) for text, key in keys.items()}
        missing = [text for text, data in stored.items() if data is None]
        self.count(len(missing), len(stored) - len(missing))
        for text, vector in zip(missing, embedder.embed_texts(missing) if missing else (), strict=True):
            stored[text] = data = vector.astype("<f4").tobytes()
            self._results.put(keys[text], data, self._video_id)
        return np.stack([np.frombuffer(stored[text] or b"", "<f4") for text in texts])

    def detect(self, detector: Detector, picture: Picture, label: str) -> list[Detection]:
        def run() -> bytes:
            return json.dumps(
                [[found.score, found.xyxy] for found in detector.detect(picture, label)]
            ).encode()

        rows = json.loads(self.once(digest(detector.id, picture.key, label), picture.video_id, run))
        return [Detection(score, tuple(xyxy)) for score, xyxy in rows]

    def once(self, key: str, video_id: str, call_model: Callable[[], bytes]) -> bytes:
        stored = self._results.get(key)
        self.count(stored is None, stored is not None)
        if stored is None:
            stored = call_model()
            self._results.put(key, stored, video_id)
        return stored

    def _likely(self, model: ChatModel, prompt: Prompt) -> Spend:
        read = prompt_tokens(prompt, self._tariff.image_tokens(model))
        written = 1 if prompt.choices else prompt.max_tokens
        return Spend(0, read + written, self._tariff.cost(model, read, written) or 0.0)

    def _take(self, wanted: Spend) -> None:
        for allowance in self._allowances:
            allowance.take(wanted)

    def _settle(self, taken: Spend, used: Spend) -> None:
        for allowance in self._allowances:
            allowance.settle(taken, used)

    def _charge(self, model: ChatModel, used: Reply | ModelError) -> None:
        cost = self._tariff.cost(model, used.input_tokens, used.output_tokens) or 0.0
        self._settle(Spend(), Spend(0, used.input_tokens + used.output_tokens, cost))
        self.usage.input_tokens += used.input_tokens
        self.usage.output_tokens += used.output_tokens
        self.usage.cost = round(self.usage.cost + cost, 9)


def _closable(model: ChatModel, prompts: Sequence[Prompt]) -> Generator[Reply]:
    yield from model.reply(prompts)


def _prompt_key(model: ChatModel, prompt: Prompt) -> str:
    parts = [[part.key] if isinstance(part, Picture) else part for part in prompt.parts]
    form = [
        prompt.max_tokens,
        prompt.choices,
        prompt.schema,
        [asdict(function) for function in prompt.functions],
    ]
    return digest(model.id, prompt.system, prompt.examples, parts, prompt.lead, form)
