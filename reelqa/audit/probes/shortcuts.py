"""Probes that keep the question and its answer, and take away what makes the wrong options easy."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import closing
from functools import cache

from reelqa.audit.grammar import content, things
from reelqa.audit.trials import Material, NotApplicable, Trial
from reelqa.errors import VideoError
from reelqa.evals.items import Item
from reelqa.tools import caption

_NO_CHOICES = "No question has options and a gold answer."
_CAPTIONED_FRAMES = 2
_NOT_OBJECTS = frozenset(("image", "frame", "picture", "scene", "background", "foreground", "c", "o"))
_MOST_DRAWS = 64

Kinship = Callable[[Item], Hashable]


def question_answer(material: Material) -> Trial:
    def echo(item: Item) -> Item | None:
        return _tempting(material, item, things(item.question)) if item.gold_option is not None else None

    return material.trial(echo, "No labelled choice question has a noun to put in its wrong options.")


def video_answer(material: Material) -> Trial:
    if all(item.gold_option is None for item in material.items):
        raise NotApplicable(_NO_CHOICES)

    def show(item: Item) -> Item | None:
        if item.gold_option is None:
            return None
        try:
            with closing(material.view_of(item)) as view:
                texts = caption(material.engine.kit(view), view.uniform(_CAPTIONED_FRAMES))
        except VideoError:
            return None  # the original question has failed with the reason
        seen = dict.fromkeys(noun for text in texts for noun in things(text) if noun not in _NOT_OBJECTS)
        return _tempting(material, item, list(seen))

    return material.trial(show, "The captions name no object.", "model-written", material.sample)


def same_opening(item: Item) -> Hashable:
    return tuple(item.question.lower().split()[:2])


def same_video(item: Item) -> Hashable:
    return item.video


def rebalanced(material: Material, *, kinships: Sequence[Kinship]) -> Trial:
    """Wrong options become the right answers of related questions, so that no prior favours the gold one."""
    answers: dict[Hashable, dict[str, None]] = defaultdict(dict)
    for item in material.items:
        for kinship in kinships if item.gold_option is not None else ():
            answers[kinship(item)][item.options[item.gold_option or 0]] = None
    pool = cache(lambda kin: list(answers[kin]))

    def rebalance(item: Item) -> Item | None:
        if (gold := item.gold_option) is None:
            return None
        chance, options = material.chance(item, "rebalance"), [item.options[gold]]
        for place in range(len(item.options) - 1):
            texts = pool(kinships[place % len(kinships)](item))
            drawn = chance.sample(texts, min(len(texts), _MOST_DRAWS))
            text = next((text for text in drawn if text not in options and _differ(text, options[0])), None)
            if text is None:
                return None
            options.append(text)
        options.insert(gold, options.pop(0))
        return None if set(options) == set(item.options) else item._replace(options=tuple(options))

    return material.trial(rebalance, "Too few related choice questions have answers to serve as new options.")


def _differ(first: str, second: str) -> bool:
    """An answer that shares most of its words with the gold one may well be true too."""
    ours, theirs = content(first), content(second)
    return len(ours & theirs) <= min(len(ours), len(theirs)) / 2


def _tempting(material: Material, item: Item, nouns: Sequence[str]) -> Item | None:
    """Each wrong option also names one of the nouns."""
    chance, options = material.chance(item, "tempting"), []
    gold = item.options[item.gold_option or 0]
    for option in item.options:
        fresh = [noun for noun in nouns if noun not in f"{option} {gold}".lower()]
        stop = "." * option.endswith(".")
        is_edited = fresh and option != gold
        options.append(f"{option.rstrip('.')} near the {chance.choice(fresh)}{stop}" if is_edited else option)
    return item._replace(options=tuple(options))
