"""What a tool or stage works with: one view of a video, the models, and the memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from reelqa.answer import Call
from reelqa.memory.home import Memory
from reelqa.models.protocols import ChatModel, Picture, Prompt, Reply
from reelqa.models.registry import Models
from reelqa.progress import Report
from reelqa.prompts import PromptBook
from reelqa.settings import Settings
from reelqa.spans import clock
from reelqa.tools.meter import Meter
from reelqa.video.view import Frame, View

if TYPE_CHECKING:
    from PIL.Image import Image

Xyxy = tuple[float, float, float, float]

_PICTURE_SIDE = 1024


@dataclass
class Kit:
    view: View
    models: Models
    memory: Memory
    prompts: PromptBook
    settings: Settings
    meter: Meter
    report: Report
    calls: list[Call] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.meter = self.meter.about(self.view.video_id)

    @property
    def has_pixels(self) -> bool:
        return self.view.captions is None

    @property
    def viewer(self) -> ChatModel:
        """The model that takes in what `show` returns."""
        return self.models.vlm if self.has_pixels else self.models.llm

    def picture(self, frame: Frame, crop: Xyxy | None = None) -> Picture:
        key = f"{self.view.video_id}/{self.view.source_index(frame)}"
        if crop is None:
            return Picture(key, lambda: self.view.image(frame, _PICTURE_SIDE), self.view.video_id)
        box = tuple(round(edge, 2) for edge in crop)
        return Picture(f"{key}/{box}", lambda: _crop(self.view.image(frame), box), self.view.video_id)

    def show(self, frame: Frame, crop: Xyxy | None = None) -> str | Picture:
        """A frame as part of a prompt: its pixels, or its caption where the view has nothing else."""
        return self.picture(frame, crop) if self.has_pixels else f"{self.view.caption(frame)}\n"

    def show_timed(self, frames: Sequence[Frame]) -> list[str | Picture]:
        parts: list[str | Picture] = []
        for frame in frames:
            parts += [f"\nFrame from {clock(frame.time_s)}:", self.show(frame)]
        return [*parts, "\n\n"] if parts else []

    def look(self, prompts: Sequence[Prompt]) -> list[Reply]:
        return self.meter.chat(self.viewer, prompts)

    def think(self, prompt: Prompt) -> Reply:
        return self.meter.chat(self.models.llm, [prompt])[0]

    def record(self, tool: str, result: Any, **arguments: Any) -> None:
        """Add a call to the running stage's trace."""
        self.calls.append(Call(tool=tool, arguments=arguments, result=result))


def _crop(image: "Image", box: tuple[float, ...]) -> "Image":
    left, top = (
        min(int(box[0] * image.width), image.width - 1),
        min(int(box[1] * image.height), image.height - 1),
    )
    right, bottom = max(left + 1, round(box[2] * image.width)), max(top + 1, round(box[3] * image.height))
    return image.crop((left, top, right, bottom))


def indices(frames: Sequence[Frame]) -> list[int]:
    return [frame.index for frame in frames]
