"""What the witness's stages pass to each other, and what they may spend."""

from dataclasses import dataclass
from typing import Literal

from reelqa.agents import wording
from reelqa.answer import Box
from reelqa.memory.working import WorkingMemory
from reelqa.spans import Span
from reelqa.tools import Kit
from reelqa.tools.kit import Xyxy
from reelqa.tools.passages import Passage
from reelqa.video.view import Frame

Intent = Literal["moment", "whole", "when", "order", "count", "occurrences", "speech", "text"]
Source = Literal["text", "speech"]
SOURCES: tuple[Source, ...] = ("text", "speech")
Passages = tuple[tuple[Passage, float], ...]


@dataclass(frozen=True)
class Budget:
    overview: int  # frames across the video
    closeups: int  # frames from the moment
    probes: int  # frames verified to place an event
    edge_rounds: int  # times that each edge of a span is halved
    orders: int  # orders in which the options are put
    retries: int


# A served model sees more at once, but is paid for each image of each call.
_BUDGETS = {
    ("low", True): Budget(4, 2, 4, 0, 1, 0),
    ("normal", True): Budget(8, 3, 8, 1, 2, 1),
    ("high", True): Budget(16, 6, 16, 3, 5, 3),
    ("low", False): Budget(8, 3, 4, 0, 1, 0),
    ("normal", False): Budget(12, 4, 6, 1, 1, 1),
    ("high", False): Budget(32, 12, 16, 3, 2, 4),
}


def budget_of(kit: Kit) -> Budget:
    return _BUDGETS[kit.settings.effort, kit.viewer.local]


@dataclass(frozen=True)
class Finding:
    """Where something is in the video."""

    span: Span
    frames: tuple[Frame, ...]  # the best frames in the span, in time order
    note: str = ""
    support: float | None = None  # the log-odds that the best of them shows it, if that was verified
    distinct: bool = False  # whether the rest of the video clearly does not
    overlap: float | None = None  # the expected overlap over union with the true span
    doubted: tuple[Frame, ...] = ()  # frames that give context but do not show it, so are not cited


@dataclass(frozen=True)
class Attempt:
    """One answer, from one look."""

    answer: str
    finding: Finding | None
    choice: int | None = None
    scores: tuple[float, ...] | None = None  # log-odds by option
    support: float | None = None  # from 0 to 1: how well the finding alone bears the answer out
    confidence: float | None = None


@dataclass(frozen=True)
class Inquiry:
    intent: Intent
    subject: str  # what to search for
    part: str = "none"
    anchor: str = ""
    events: tuple[str, ...] = ()  # those whose order is asked
    source: Source | None = None  # where the event to find is, if it is spoken or written
    is_visual: bool = False  # it asks how something looks or moves, which words cannot settle

    allowed: Span = (0.0, 0.0)  # where the answer can lie
    scope: Span = (0.0, 0.0)  # the part of that which the overview covers
    finding: Finding | None = None
    anchor_finding: Finding | None = None
    occurrences: tuple[Finding, ...] = ()
    crops: tuple[tuple[Frame, Xyxy], ...] = ()
    boxes: tuple[Box, ...] = ()
    passages: Passages = ()
    counted: int | None = None
    missing: tuple[str, ...] = ()  # what the question assumes and the video does not show

    attempts: tuple[Attempt, ...] = ()
    searched: tuple[str, ...] = ()
    tried: tuple[str, ...] = ()  # the steps taken after the first look
    consulted: tuple[str, ...] = ()  # the sources searched besides the frames
    has_news: bool = False  # whether the last step gave something new to look at
    finished: bool = False  # no further step would help

    @property
    def named_span(self) -> Span:
        """Where the answer can lie, less what "at the end" and the like rule out."""
        return self.allowed if self.part == "none" else wording.part_span(self.part, self.allowed, 0.5)


def inquiry_of(memory: WorkingMemory) -> Inquiry:
    inquiry: Inquiry = memory.scratch
    return inquiry


def is_timed(memory: WorkingMemory) -> bool:
    """Whether the question names a part of the video, or ties itself to another event."""
    return inquiry_of(memory).part != "none" or memory.conjunction != "none"


def overview_frames(kit: Kit, inquiry: Inquiry) -> list[Frame]:
    if inquiry.intent == "whole" and inquiry.occurrences and inquiry.finding:
        return list(inquiry.finding.frames)  # one for each chapter
    count = budget_of(kit).overview * (2 if inquiry.intent == "whole" else 1)
    return across(kit, inquiry.scope, kit.settings.context_frames or count)


def across(kit: Kit, scope: Span, count: int) -> list[Frame]:
    """Evenly spaced frames; more than one a second only where there would be fewer than four."""
    return kit.view.uniform(min(count, max(4, len(kit.view.frames(within=scope)))), scope)
