"""The study trains on one kind of question and tests on another. Here the in-context examples vary."""

import copy
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from reelqa.audit.trials import Material, NotApplicable, Trial
from reelqa.engine import Engine
from reelqa.evals.items import Item, option_letter
from reelqa.models.protocols import Prompt
from reelqa.prompts import PromptBook

ANSWER_PROMPTS = ("choose", "answer")
_EXAMPLES = 3
_MOST_TYPES = 4


def question_type(item: Item) -> str:
    """NExT-QA's C, T or D; else the data set's own type; else the question's first word."""
    labels = [group.removeprefix("type_") for group in item.groups if group.startswith("type_")]
    labels += [group for group in item.groups if group not in ("derived", "official") and "_" not in group]
    label = next(iter(labels), item.question.split()[0])
    return label[0].upper() if re.fullmatch("[CTD][A-Z]?", label.upper()) and labels else label.lower()


def cross_type(material: Material) -> list[Trial]:
    """The examples come from videos that no question is then asked about, so they give nothing away."""
    labelled = [item for item in reversed(material.items) if _can_be_example(item)]
    counts = Counter(map(question_type, labelled))
    types = sorted(name for name, count in counts.most_common(_MOST_TYPES) if count > _EXAMPLES)
    rank = {video: place for place, video in enumerate(dict.fromkeys(item.video for item in labelled))}
    labelled.sort(key=lambda item: rank[item.video])
    examples = {
        name: [item for item in labelled if question_type(item) == name][:_EXAMPLES] for name in types
    }
    lent = {item.video for chosen in examples.values() for item in chosen}
    tested = [item for item in material.items if item.video not in lent][: material.limit]
    if len(types) < 2 or not tested:
        raise NotApplicable("It needs labelled questions of two types, and videos to spare for examples.")
    examples["mixed"] = [examples[types[turn % len(types)]][turn // len(types)] for turn in range(_EXAMPLES)]
    return [Trial(tested, len(tested), variant=name, examples=chosen) for name, chosen in examples.items()]


def cross_dataset(material: Material) -> Trial:
    videos = {item.video for item in material.items}
    usable = [
        item for item in material.foreign_examples if _can_be_example(item) and item.video not in videos
    ]
    if not usable:
        raise NotApplicable("It needs labelled questions about other videos: --examples DATASET=PATH.")
    examples = material.chance(usable[0], "examples").sample(usable, min(_EXAMPLES, len(usable)))
    return Trial(material.sample, len(material.sample), examples=examples)


def with_examples(engine: Engine, examples: Sequence[Item]) -> Engine:
    """The engine, with these as earlier turns of every prompt that asks for the answer."""
    if not examples:
        return engine
    primed: Any = copy.copy(engine)
    primed.prompts = _PrimedPrompts(engine.prompts, examples)
    return primed  # type: ignore[no-any-return]


def _can_be_example(item: Item) -> bool:
    return item.gold_option is not None or bool(item.gold_texts)


class _PrimedPrompts:
    def __init__(self, book: PromptBook, examples: Sequence[Item]) -> None:
        self._book = book
        self._turns = tuple(map(self._turn, examples))

    def _turn(self, item: Item) -> tuple[str, str]:
        name = "choose" if item.options else "answer"
        prompt = self._book.build(name, question=item.question, options=item.options, notes=())
        reply = option_letter(item.gold_option) or item.gold_texts[0]
        return str(prompt.parts[-1]), f"{prompt.lead} {reply}".strip()

    def build(self, name: str, /, *shown: Any, **variables: Any) -> Prompt:
        prompt = self._book.build(name, *shown, **variables)
        return replace(prompt, examples=prompt.examples + self._turns) if name in ANSWER_PROMPTS else prompt

    def __getattr__(self, name: str) -> Any:
        return getattr(self._book, name)
