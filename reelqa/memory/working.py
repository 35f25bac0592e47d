"""A question's working memory: the state that an agent's stages read and update."""

from dataclasses import dataclass, field
from typing import Any, Literal

from reelqa.answer import Evidence, Step

# What a stage returns: new values for fields of the working memory, and a `summary` for the trace.
Update = dict[str, Any]


@dataclass
class WorkingMemory:
    asked: str
    options: tuple[str, ...] = ()

    # The plan
    question: str = ""  # `asked`, less what parsing has consumed
    frame_ids: list[int] = field(default_factory=list)  # positions in `view.samples`
    event_queue: list[str] = field(default_factory=list)
    conjunction: str = "none"
    qa_type: str = "other"
    require_ocr: bool = False

    # What the tools found
    observations: list[tuple[float, str]] = field(default_factory=list)  # (time, text)
    scratch: Any = None  # whatever else one agent's stages pass to each other

    # The outcome
    status: Literal["answered", "not_found"] = "answered"
    answer: str = ""
    choice: int | None = None
    grounded: bool = False
    confidence: float | None = None
    evidence: list[Evidence] = field(default_factory=list)
    trace: list[Step] = field(default_factory=list)
