"""An audit's result, as audit.json holds it. Figures are percentages, or differences in points."""

from typing import Literal

from pydantic import BaseModel

from reelqa.audit.trials import Author
from reelqa.evals.metrics.intervals import Estimate

Verdict = Literal["sound", "flaw", "unclear"]


class Figure(BaseModel):
    value: float
    low: float | None  # of the 95% interval
    high: float | None
    n: int

    @classmethod
    def of(cls, estimate: Estimate) -> "Figure":
        value, low, high = (None if part is None else round(part, 2) + 0.0 for part in estimate[:3])
        return cls(value=value or 0.0, low=low, high=high, n=estimate.n)


class Change(BaseModel):
    """One agent on the same questions, before and after. Accuracy is None without labels."""

    before: Figure | None
    after: Figure | None
    change: Figure | None
    flip_rate: Figure | None


class Asking(BaseModel):
    run: str
    question: str
    options: tuple[str, ...]
    answer: str
    gold: str
    is_right: bool | None


class Flip(BaseModel):
    id: str
    before: Asking
    after: Asking


class ProbeResult(BaseModel):
    probe: str
    variant: str = ""
    skipped: str | None = None  # the reason
    author: Author | None = None
    n: int = 0
    n_considered: int = 0  # questions looked at to find those that the probe changes
    n_failed: int = 0  # on either side; a failure is wrong, and an answer of its own
    n_pending: int = 0  # not asked yet, and left out
    agent: Change | None = None
    blind: Change | None = None
    verdict: Verdict | None = None
    by_type: dict[str, Change] = {}
    notes: list[str] = []
    flips: list[Flip] = []


class Faithfulness(BaseModel):
    n: int
    n_considered: int
    share: float  # of the answers: those whose evidence covers under half the video
    evidence_gap: Figure | None = None  # accuracy from the evidence alone, less that without it
    random_gap: Figure | None = None
    gap_over_random: Figure | None = None
    verdict: Verdict | None = None


class Target(BaseModel):
    figure: Figure
    at_most: float | None = None
    at_least: float | None = None
    met: bool


class CommonAnswer(BaseModel):
    answer: str
    frequency: int  # as the gold answer, in the whole data set
    asked: int
    accuracy: float | None
    false_positives: int


class LongTail(BaseModel):
    r_accuracy: float | None
    r_false_positives: float | None
    answers: list[CommonAnswer]  # the most frequent


class AgentResult(BaseModel):
    models: dict[str, str]
    n: int
    accuracy: Figure | None
    blind_accuracy: Figure | None
    flaws: dict[str, str]  # by the probe that found it
    targets: dict[str, Target]
    faithfulness: Faithfulness | None
    long_tail: LongTail | None
    probes: dict[str, ProbeResult]


class Audit(BaseModel):
    format: int
    dataset: str
    seed: int
    n_questions: int
    tagger: str
    agents: dict[str, AgentResult]
    published: dict[str, str]  # by probe: what the study found
