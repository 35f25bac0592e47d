"""What a probe is given, and what it makes of it."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from reelqa.audit.study import Study
from reelqa.engine import Engine
from reelqa.evals.items import Item, Predictions
from reelqa.evals.sources import ViewOf
from reelqa.memory.results import digest

Author = Literal["generated", "published", "model-written"]
Expectation = Literal["same answers", "same accuracy", "other answers"]


class NotApplicable(Exception):
    """The probe has nothing to ask of this data set. The message says why."""


class Trial(NamedTuple):
    """Changed questions, which keep the ids of their originals."""

    items: Sequence[Item]
    considered: int  # how many questions were looked at to find these
    author: Author = "generated"
    originals: Sequence[Item] | None = None  # where a published file words them in its own way
    variant: str = ""
    examples: Sequence[Item] = ()  # answered questions that the model is shown first


@dataclass
class Material:
    engine: Engine
    questions: Sequence[Item]
    view_of: ViewOf
    limit: int | None
    seed: int
    study: Study
    foreign_examples: Sequence[Item] = ()
    answers: Predictions = field(default_factory=dict)  # the agent's, to the original questions

    @cached_property
    def items(self) -> list[Item]:
        """In the order that `eval --limit` samples them, so that probes share their originals."""
        return sorted(self.questions, key=lambda item: digest(self.seed, item.id))

    @property
    def sample(self) -> list[Item]:
        return self.items[: self.limit]

    def chance(self, item: Item, purpose: str) -> random.Random:
        """A question's draws do not depend on which other questions are asked."""
        return random.Random(digest(self.seed, item.id, purpose))

    def trial(
        self,
        change: Callable[[Item], Item | None],
        otherwise: str,
        author: Author = "generated",
        among: Sequence[Item] | None = None,
    ) -> Trial:
        """The first `limit` questions that `change` changes."""
        changed: list[Item] = []
        considered = 0
        for item in self.items if among is None else among:
            if len(changed) == self.limit:
                break
            considered += 1
            if (new := change(item)) is not None and new != item:
                changed.append(new)
        if not changed:
            raise NotApplicable(otherwise)
        return Trial(changed, considered, author)

    def published(self, name: str) -> Trial | None:
        """The study's own rows for these questions, if it has any."""
        rows = self.study.rows(name)
        covered = [item for item in self.items if item.id in rows][: self.limit]
        if not covered:
            return None
        originals, changed = zip(*(pair for item in covered for pair in rows[item.id]), strict=True)
        return Trial(changed, len(changed), "published", originals)


class Probe(NamedTuple):
    name: str
    group: str
    summary: str
    make: Callable[[Material], Trial | list[Trial]] | None  # None: it only reads the original answers
    expects: Expectation | None = None  # of a sound agent; None where no result would be a flaw
    flaw: str = ""
    waits_for: Literal["answers", "writer"] | None = None  # what its questions cannot be made without
    has_file: bool = False  # the study published its questions, which then take the place of `make`
    changes_view: bool = False
    moves_options: bool = False  # answers are then compared by text, not by position
