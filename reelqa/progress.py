"""What the library tells a progress callback."""

from collections.abc import Callable
from dataclasses import dataclass

from reelqa.answer import Step


@dataclass(frozen=True)
class Progress:
    """A long task moved on. It is over when `done` reaches `total`."""

    task: str
    done: float
    total: float
    unit: str = ""


@dataclass(frozen=True)
class Notice:
    """Something the user should know that does not stop the work, such as a skipped file."""

    message: str


Event = Progress | Notice | Step
Report = Callable[[Event], None]


def silent(event: Event) -> None:
    pass
