"""What a chat keeps. Field names are a stored format."""

from datetime import datetime

from pydantic import BaseModel

from reelqa.answer import Answer
from reelqa.spans import Span, clock


class Turn(BaseModel):
    typed: str  # `answer.question` is what the agent was asked
    at: datetime
    video: str | None = None  # None for a whole folder
    within: Span | None = None
    span: Span | None = None  # the moment that "that" means in the next question
    answer: Answer
    video_ids: dict[str, str] = {}  # of the videos asked about or cited, by name

    @property
    def topic(self) -> str | None:
        """The video that a follow-up is about."""
        return self.answer.evidence[0].video if self.answer.evidence else self.video


class ChatSummary(BaseModel):
    id: str
    title: str  # the first question
    turns: int
    updated: datetime


def reading_note(question: str, within: Span | None) -> str:
    return question + (f" ({clock(within[0], 1)}-{clock(within[1], 1)})" if within else "")
