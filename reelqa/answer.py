"""What a question returns: the answer, its evidence, its cost and its trace."""

from typing import Literal

from pydantic import BaseModel, Field, JsonValue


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


class Usage(BaseModel):
    model_calls: int = 0  # excludes cache hits
    cached_calls: int = 0
    frames_seen: int = 0  # distinct pictures put before the VLM
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0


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
