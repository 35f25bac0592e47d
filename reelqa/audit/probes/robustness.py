"""Probes that change the wording: some keep the meaning, and some destroy it."""

import re
from collections.abc import Callable, Sequence

from reelqa.audit.grammar import Word, content, joined, tagged
from reelqa.audit.trials import Material, NotApplicable, Trial
from reelqa.evals.items import Item
from reelqa.video.view import View

# An agent refuses an empty question, so this stands for one.
NO_QUESTION = "Answer."
_UNLISTED_PREFIXES = (
    "Um, so,",
    "Hey there,",
    "Okay, next one:",
    "Sorry to bother you, but",
    "Just out of interest,",
    "Remind me,",
    "Right, let's see,",
    "My sister was wondering",
    "Good morning!",
    "Here's something that puzzles me.",
    "Hang on,",
    "Be honest with me:",
    "I can't work out",
    "One more thing.",
    "If it's no trouble,",
    "Any idea",
    "Thanks for your help so far.",
    "This may sound silly, but",
    "Nobody here can agree on",
    "Before I forget,",
    "While I have you,",
    "Settle a bet for us.",
    "Hmm, I keep asking myself",
    "By the way,",
    "Go ahead and figure out",
)
_QUESTION_WORDS = frozenset(("what", "who", "where", "when", "why", "which", "how"))
_REFERS_TO_POSITIONS = re.compile(
    r"(?i:\b(?:of the above|(?:above|previous|preceding) (?:options|answers))\b)"
    r"|\b[A-E] (?:and|or|nor) [A-E]\b"
)
_MEANING_WORDS = re.compile(r"\b(?:before|after|not|first|last|start|beginning|middle|end)\b")


def option_order(material: Material) -> Trial:
    def reorder(item: Item) -> Item | None:
        if not item.options or any(map(_REFERS_TO_POSITIONS.search, item.options)):
            return None
        chance, order = material.chance(item, "option order"), list(range(len(item.options)))
        while any(place == index for place, index in enumerate(order)):  # until every option has moved
            chance.shuffle(order)
        gold = None if item.gold_option is None else order.index(item.gold_option)
        return item._replace(options=tuple(item.options[index] for index in order), gold_option=gold)

    return material.trial(reorder, "No question has options that can be reordered.")


def prefix_published(material: Material) -> Trial:
    if not material.study.prefixes:
        raise NotApplicable("It needs the study's spoken_words.txt. Give its folder as --published.")
    return _prefixed(material, material.study.prefixes)._replace(author="published")


def prefix_unlisted(material: Material) -> Trial:
    return _prefixed(material, _UNLISTED_PREFIXES)


def rephrase(material: Material) -> Trial:
    kit = material.engine.kit(View.of_captions("", [""]).blind())

    def reword(item: Item) -> Item | None:
        prompt = kit.prompts.build("audit_rephrase", question=item.question)
        [reply] = material.engine.kit(kit.view).meter.chat(kit.models.judge, [prompt])
        text = reply.text.strip().partition("\n")[0].strip(' "')
        return item._replace(question=text) if _is_rewording(item.question, text) else None

    otherwise = "The writer gave no usable rewording. Name a stronger one with --writer."
    return material.trial(reword, otherwise, "model-written", material.sample)


def word_shuffle(material: Material) -> Trial:
    def shuffle(item: Item) -> Item | None:
        words = item.question.rstrip(" ?.").split()
        chance, mixed = material.chance(item, "word shuffle"), list(words)
        while mixed == words and len(set(words)) > 1:
            chance.shuffle(mixed)
        return None if mixed == words else item._replace(question=" ".join(mixed))

    return material.trial(shuffle, "No question has two different words.")


def no_question_words(material: Material) -> Trial:
    return _without(material, lambda word: word.text.lower() in _QUESTION_WORDS, "an English question word")


def no_nouns(material: Material) -> Trial:
    return _without(material, lambda word: word.is_noun, "an English noun")


def no_verbs(material: Material) -> Trial:
    return _without(material, lambda word: word.is_verb, "an English verb")


def truncate(material: Material, *, percent: int) -> Trial:
    def shorten(item: Item) -> Item:
        words = item.question.split()
        return _asking(item, " ".join(words[: percent * len(words) // 100]))

    return material.trial(shorten, "No question can be shortened.")


def _prefixed(material: Material, prefixes: Sequence[str]) -> Trial:
    def prefix(item: Item) -> Item:
        return item._replace(question=f"{material.chance(item, 'prefix').choice(prefixes)} {item.question}")

    return material.trial(prefix, "")


def _without(material: Material, is_removed: Callable[[Word], bool], kind: str) -> Trial:
    def remove(item: Item) -> Item | None:
        words = tagged(item.question)
        kept = [word.text for word in words if not is_removed(word)]
        return None if len(kept) == len(words) else _asking(item, joined(kept))

    return material.trial(remove, f"No question has {kind}.")


def _asking(item: Item, question: str) -> Item:
    return item._replace(question=question if any(map(str.isalnum, question)) else NO_QUESTION)


def _is_rewording(question: str, text: str) -> bool:
    """A small writer may copy the question, answer it, or drop a part of it."""
    old, new = (re.findall(r"\w+", words.lower()) for words in (question, text))
    subjects = content(question)
    return (
        old != new
        and text.endswith("?")
        and 0.6 * len(old) <= len(new) <= 2 * len(old) + 4
        and set(_MEANING_WORDS.findall(question.lower())) == set(_MEANING_WORDS.findall(text.lower()))
        and len(subjects & content(text)) >= len(subjects) / 2
    )
