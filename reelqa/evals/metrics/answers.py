"""Whether an open answer, already passed through `normalize`, is right."""

import re
from collections.abc import Sequence

_ARTICLE = re.compile(r"^(?:a|an|the) ")


def normalize(text: str) -> str:
    """Lower case, single spaces, no final punctuation and no leading article."""
    return _ARTICLE.sub("", " ".join(text.lower().split()).rstrip(" .,;:!?"))


def exact_match(answer: str, references: Sequence[str]) -> float:
    return float(_matches(answer, references) > 0)


def soft_match(answer: str, references: Sequence[str]) -> float:
    """iVQA's accuracy: two of the five annotators must have given the answer."""
    return min(1.0, _matches(answer, references) / 2)


def _matches(answer: str, references: Sequence[str]) -> int:
    return list(map(normalize, references)).count(answer)
