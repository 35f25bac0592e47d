"""The one gate that every model call passes: it answers from memory, counts, and enforces caps."""

import copy
import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict

import numpy as np

from reelqa.answer import Usage
from reelqa.errors import BudgetError, Cancelled
from reelqa.memory.results import Results, digest
from reelqa.models.protocols import ChatModel, Detection, Detector, Embedder, Picture, Prompt, Reply, Vectors
from reelqa.settings import Settings


class Meter:
    """Serves one question, on one thread."""

    def __init__(self, results: Results, settings: Settings, cancel: threading.Event | None = None) -> None:
        self.usage = Usage()
        self._results, self._settings, self._cancel = results, settings, cancel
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
        usage, caps = self.usage, self._settings
        if caps.max_calls is not None and usage.model_calls + calls > caps.max_calls:
            raise BudgetError(f"This needs more than {caps.max_calls} model calls. Raise max_calls.")
        if (
            calls
            and caps.max_tokens is not None
            and usage.input_tokens + usage.output_tokens >= caps.max_tokens
        ):
            raise BudgetError(f"This needs more than {caps.max_tokens} tokens. Raise max_tokens.")
        usage.model_calls += calls
        usage.cached_calls += cached

    def see(self, pictures: Sequence[Picture]) -> None:
        self._seen.update(picture.key for picture in pictures)
        self.usage.frames_seen = len(self._seen)

    def chat(self, model: ChatModel, prompts: Sequence[Prompt]) -> list[Reply]:
        keys = [_prompt_key(model, prompt) for prompt in prompts]
        stored = {key: self._results.get(key) for key in keys}
        missing = {key: prompt for key, prompt in zip(keys, prompts, strict=True) if stored[key] is None}
        self.count(len(missing), len(prompts) - len(missing))
        self.see([picture for prompt in prompts for picture in prompt.pictures])
        replies = model.reply(list(missing.values())) if missing else ()
        for (key, prompt), reply in zip(missing.items(), replies, strict=True):
            self.usage.input_tokens += reply.input_tokens
            self.usage.output_tokens += reply.output_tokens
            stored[key] = data = json.dumps([reply.text, reply.logprobs]).encode()
            self._results.put(key, data, prompt.pictures[0].video_id if prompt.pictures else self._video_id)
            self.check_cancelled()
        rows = [json.loads(stored[key] or b"") for key in keys]
        return [Reply(text, logprobs and tuple(logprobs)) for text, logprobs in rows]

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


def _prompt_key(model: ChatModel, prompt: Prompt) -> str:
    parts = [[part.key] if isinstance(part, Picture) else part for part in prompt.parts]
    form = [
        prompt.max_tokens,
        prompt.choices,
        prompt.schema,
        [asdict(function) for function in prompt.functions],
    ]
    return digest(model.id, prompt.system, prompt.examples, parts, prompt.lead, form)
