"""The small interfaces that a back end implements. Nothing here imports a model library."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL.Image import Image

Vectors = NDArray[np.float32]
Schema = dict[str, Any]


def closed_object(properties: Schema) -> Schema:
    """An object with all of these properties and no others, as strict servers require."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


Sound = NDArray[np.float32]  # mono, at SAMPLE_RATE

SAMPLE_RATE = 16_000
VOICE_STEP_S = 0.032
LONGEST_CLIP_S = 30


@dataclass(frozen=True)
class Picture:
    """An image that is decoded only if a model needs its pixels. Equal keys mean equal pixels."""

    key: str
    load: Callable[[], "Image"] = field(compare=False, repr=False)
    video_id: str = ""  # the content id of its video, so that results can be forgotten with it


@dataclass(frozen=True)
class Function:
    """Something a model may ask for by tool calling."""

    name: str
    description: str
    parameters: Schema


@dataclass(frozen=True)
class Prompt:
    """One request to a chat model, always at temperature 0.

    At most one of `choices`, `schema` and `functions` is set; with none the reply is free text.
    """

    parts: tuple[str | Picture, ...]  # the user's turn, in order
    system: str = ""
    examples: tuple[tuple[str, str], ...] = ()  # earlier (user, assistant) turns
    lead: str = ""  # how the reply opens, for back ends that can prefill; never part of `Reply.text`
    max_tokens: int = 64
    choices: tuple[str, ...] = ()  # the reply is exactly one of these
    schema: Schema | None = None  # the reply is JSON that satisfies this JSON Schema
    functions: tuple[Function, ...] = ()  # the reply is JSON: {"name": ..., "arguments": {...}}

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self.parts if isinstance(part, Picture)]


@dataclass(frozen=True)
class Reply:
    text: str
    logprobs: tuple[float, ...] | None = None  # one per choice; None where the model gives none
    input_tokens: int = 0
    output_tokens: int = 0


class ChatModel(Protocol):
    """A VLM or an LLM."""

    @property
    def id(self) -> str:
        """Names the weights and every setting that changes a reply. Must not load the model."""

    @property
    def local(self) -> bool:
        """Whether it runs in this process, so that it can score any text and obeys any schema."""

    def reply(self, prompts: Sequence[Prompt]) -> Iterator[Reply]:
        """Yield one reply a prompt, in order, or raise `ModelError`. Safe to call from threads."""


class Embedder(Protocol):
    """Maps pictures and texts into one space, as unit rows."""

    @property
    def id(self) -> str: ...

    def embed_images(self, images: Sequence["Image"]) -> Vectors: ...

    def embed_texts(self, texts: Sequence[str]) -> Vectors: ...


@dataclass(frozen=True)
class Detection:
    score: float
    xyxy: tuple[float, float, float, float]  # fractions of the image


class Detector(Protocol):
    @property
    def id(self) -> str: ...

    def detect(self, picture: Picture, label: str) -> list[Detection]:
        """Boxes around each `label` in the picture, best first, one box an object."""


@dataclass(frozen=True)
class Word:
    start_s: float
    end_s: float
    text: str  # with the space before it, in languages that have one


class Transcriber(Protocol):
    @property
    def id(self) -> str: ...

    def voice_chances(self, sound: Sound) -> NDArray[np.float32]:
        """For each VOICE_STEP_S of the sound, the chance that someone is speaking."""

    def transcribe(self, clips: Sequence[Sound]) -> list[list[Word] | None]:
        """The words in each clip of at most LONGEST_CLIP_S; None where the model got stuck in a loop."""


@dataclass(frozen=True)
class TextLine:
    text: str
    xyxy: tuple[float, float, float, float]  # pixels


class TextReader(Protocol):
    @property
    def id(self) -> str: ...

    def read(self, image: "Image") -> list[TextLine]:
        """The lines of text in a picture, which is read at the size given."""
