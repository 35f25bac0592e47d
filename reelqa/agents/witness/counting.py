"""Counting things with the detector."""

import re
from collections.abc import Sequence

import numpy as np

from reelqa.agents import wording
from reelqa.answer import Box
from reelqa.tools import Kit, localize
from reelqa.video.view import Frame

NUMBERS = (
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
)
_SINGULARS = {"people": "person", "men": "man", "women": "woman", "children": "child", "feet": "foot"}
_DETECTOR_WEIGHT = 2.0


def counted_thing(question: str) -> str:
    """ "How many red boxes are there" gives "red box"."""
    phrase = next(iter(wording.things(re.sub(r"(?i)^how many(?: of the| different)?", "the", question))), "")
    *before, head = phrase.split() or [""]
    singular = re.sub(
        r"(?<=[^aeiou])ies$", "y", re.sub(r"(?<=ch|sh|ss)es$|(?<=x)es$|(?<![se])s$|(?<=[^i]e)s$", "", head)
    )
    return " ".join([*before, _SINGULARS.get(head, singular)])


def count(kit: Kit, label: str, frames: Sequence[Frame]) -> tuple[Frame, list[Box]] | None:
    """The frame to count in: a well-filled one, as some hide objects, but not the fullest, which may err."""
    found = sorted(localize(kit, label, frames).items(), key=lambda item: len(item[1]))
    return found[2 * len(found) // 3] if found else None


def count_scores(options: Sequence[str], counted: int) -> "np.ndarray":
    """Log-odds for options that are numbers, by how near they are to the detector's count."""
    numbers = [_number(option) for option in options]
    if None in numbers:
        return np.zeros(len(options))
    scores: np.ndarray = -_DETECTOR_WEIGHT * np.abs(
        np.log((np.array(numbers, float) + 0.5) / (counted + 0.5))
    )
    return scores


def weighed_count(kit: Kit, question: str, frames: Sequence[Frame], counted: int) -> int:
    """The detector misses things and the VLM rounds towards two, so both have a say."""
    if counted >= len(NUMBERS):
        return counted
    choices = [word.capitalize() for word in NUMBERS[1:]]
    [reply] = kit.look(
        [kit.prompts.build("count", kit.show_timed(frames), choices=choices, question=question)]
    )
    kit.record("count", reply.text, boxes=counted)
    return 1 + int((np.array(reply.logprobs or 0.0) + count_scores(choices, counted)).argmax())


def _number(option: str) -> int | None:
    word = next(iter(re.findall(r"\w+", option.lower())), "")
    return int(word) if word.isdecimal() else NUMBERS.index(word) if word in NUMBERS else None
