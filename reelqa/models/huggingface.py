"""transformers models as lazy stand-ins: naming one costs nothing until it has work to do."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from reelqa.models.checkpoint import Checkpoint, Lazy, Runtime
from reelqa.models.onnx import load_voice_detector
from reelqa.models.protocols import Detection, Picture, Prompt, Reply, Sound, Vectors, Word

if TYPE_CHECKING:
    from PIL.Image import Image


class _Pretrained:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self.checkpoint = Checkpoint(name, runtime)

    @property
    def id(self) -> str:
        return self.checkpoint.id

    def _lazy(self, module: str, loader: str) -> Lazy[Any]:
        def load() -> Any:
            return getattr(import_module(f"reelqa.models.local.{module}"), loader)(self.checkpoint)

        return Lazy(self.checkpoint.name, self.checkpoint.runtime, load)


class HubChat(_Pretrained):
    local = True

    def __init__(self, name: str, runtime: Runtime) -> None:
        super().__init__(name, runtime)
        self._runner = self._lazy("chat", "load_chat")

    def reply(self, prompts: Sequence[Prompt]) -> Iterator[Reply]:
        yield from self._runner().reply(prompts)


class HubEmbedder(_Pretrained):
    def __init__(self, name: str, runtime: Runtime) -> None:
        super().__init__(name, runtime)
        self._images = self._lazy("encoders", "load_image_encoder")
        self._texts = self._lazy("encoders", "load_text_encoder")

    def embed_images(self, images: Sequence["Image"]) -> Vectors:
        vectors: Vectors = self._images()(images)
        return vectors

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        vectors: Vectors = self._texts()(texts)
        return vectors


class HubDetector(_Pretrained):
    def __init__(self, name: str, runtime: Runtime) -> None:
        super().__init__(name, runtime)
        self._detector = self._lazy("owl", "OwlDetector")

    def detect(self, picture: Picture, label: str) -> list[Detection]:
        detections: list[Detection] = self._detector().detect(picture, label)
        return detections


class HubTranscriber(_Pretrained):
    def __init__(self, name: str, runtime: Runtime) -> None:
        super().__init__(name, runtime)
        self._voice = Lazy("silero-vad", runtime, load_voice_detector)
        self._whisper = self._lazy("whisper", "Whisper")

    def voice_chances(self, sound: Sound) -> NDArray[np.float32]:
        return self._voice()(sound)

    def transcribe(self, clips: Sequence[Sound]) -> list[list[Word] | None]:
        words: list[list[Word] | None] = self._whisper().transcribe(clips)
        return words
