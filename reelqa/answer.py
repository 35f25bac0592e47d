"""What a question returns: the answer, its evidence, its cost and its trace."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, Field, JsonValue, PrivateAttr

if TYPE_CHECKING:
    from reelqa.video.view import View


class Box(BaseModel):
    frame_index: int
    label: str
    xyxy: tuple[float, float, float, float]  # fractions of the upright frame


class Evidence(BaseModel):
    video: str
    start_s: float
    end_s: float
    kind: Literal["frames", "speech", "text"] = "frames"
    score: float = 0.0
    frame_indices: list[int] = []
    frame_times_s: list[float] = []
    note: str = ""
    boxes: list[Box] = []
    # The date and time at `start_s`, in ISO 8601; the date alone where no more is known.
    recorded_at: str | None = Field(default=None, exclude_if=lambda moment: moment is None)


class Coverage(BaseModel):
    """How much of a library an answer drew on, where that is not all of it."""

    videos: int
    total_videos: int
    seconds: dict[str, float]  # searched in each of frames, speech and text
    total_s: float
    undated: int = 0  # left out of a time range, as their recording time is unknown

    def __str__(self) -> str:
        shares = ", ".join(
            f"{source} {int(100 * seconds / self.total_s) if self.total_s else 0}%"
            for source, seconds in self.seconds.items()
        )
        undated = f" Left out, with no recording time: {self.undated}." if self.undated else ""
        return f"Searched {self.videos} of {self.total_videos} videos ({shares} of their length).{undated}"


class Usage(BaseModel):
    model_calls: int = 0  # excludes cache hits
    cached_calls: int = 0
    frames_seen: int = 0  # distinct pictures put before the VLM
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    cost: float = Field(default=0.0, exclude_if=lambda cost: not cost)  # at the prices in the settings


class Call(BaseModel):
    """One use of a tool or of the LLM."""

    tool: str
    arguments: dict[str, JsonValue] = {}
    result: JsonValue = None


class Step(BaseModel):
    """One finished stage of an agent."""

    stage: str
    summary: str = ""
    calls: list[Call] = []


class Answer(BaseModel):
    question: str
    status: Literal["answered", "not_found", "error"] = "answered"
    answer: str = ""
    choice: int | None = None
    grounded: bool = False
    confidence: float | None = None
    evidence: list[Evidence] = []
    usage: Usage = Field(default_factory=Usage)
    trace: list[Step] = []
    error: str | None = Field(default=None, exclude_if=lambda message: message is None)
    coverage: Coverage | None = Field(default=None, exclude_if=lambda coverage: coverage is None)
    _views: "dict[str, View]" = PrivateAttr(default_factory=dict)

    def citing(self, views: "Iterable[View]") -> Self:
        """Remember where the cited videos are, so that this answer can show its frames."""
        cited = {item.video for item in self.evidence}
        # `replace` leaves the open decoder behind.
        self._views = {view.name: replace(view) for view in views if view.name in cited}
        return self

    def to_html(self) -> str:
        """One self-contained page with the answer, its frames and its trace."""
        from reelqa.report import render

        return render(self, self._views, whole_page=True)

    def _repr_html_(self) -> str:
        from reelqa.report import render

        return render(self, self._views, whole_page=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Answer) and vars(self) == vars(other)  # wherever their videos are
