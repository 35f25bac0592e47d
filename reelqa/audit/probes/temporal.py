"""Probes of whether an agent knows what came before what."""

import re
from typing import NamedTuple

from reelqa.audit.grammar import POSITION, TIME_WORD, joined, tagged
from reelqa.audit.sights import Sight, seen_as
from reelqa.audit.trials import Material, Trial
from reelqa.evals.items import Item

_OPPOSITE = {"before": "after", "after": "before"}
_WRONG_LINKS = {
    "after": ("before", "prior to", "when"),
    "before": ("after", "posterior to", "when"),
    "when": ("before", "after", "prior to", "posterior to"),
}
_WHAT_WAS_DONE = re.compile(r"(what (?:did|does|do)) (.+) do", re.IGNORECASE)
_ABOUT_ORDER = re.compile(r"\b(?:before|after|first|last|next|then|earlier|later|order)\b", re.IGNORECASE)


class _Cut(NamedTuple):
    main: str
    link: str
    clause: str
    position: str


def exchange(material: Material) -> Trial:
    return material.trial(_exchanged, 'No labelled question has the form "what did X do before or after Y".')


def description(material: Material) -> Trial:
    def describe(item: Item) -> Item | None:
        cut, gold = _cut(item.question), item.gold_option
        if cut is None or gold is None or len(item.options) > 5 or cut.link == "as":
            return None
        event, link = item.options[gold].rstrip("."), cut.link
        wrong = [f"{event} {word} {cut.clause}" for word in _WRONG_LINKS[link.replace("while", "when")]]
        wrong += [f"{cut.clause} {link} {event}"] * (link in _OPPOSITE)
        options = material.chance(item, "description").sample(wrong, len(item.options) - 1)
        options.insert(gold, f"{event} {link} {cut.clause}")
        return item._replace(question=f"{cut.main}{cut.position}?", options=tuple(options))

    return material.trial(describe, 'No labelled choice question is a "what" with before, after or when.')


def frame_shuffle(material: Material) -> Trial:
    """On questions about order only: the others should survive a shuffle."""

    def shuffle(item: Item) -> Item | None:
        is_about_order = _ABOUT_ORDER.search(item.question)
        return seen_as(item, Sight(shuffle_seed=material.seed)) if is_about_order else None

    return material.trial(shuffle, "No question has a word of order, such as before, after or first.")


def _cut(question: str) -> _Cut | None:
    position = POSITION.search(question)
    text = POSITION.sub("", question).rstrip(" ?.")
    link = TIME_WORD.search(text)
    if not link or not text.lower().startswith("what ") or not text[link.end() :].strip():
        return None
    main, clause = text[: link.start()].strip(" ,"), text[link.end() :].strip()
    return _Cut(main, link[0].lower(), clause, position[0] if position else "")


def _exchanged(item: Item) -> Item | None:
    """ "What did A do after B did X?" with the answer Y becomes "What did B do before A Y?" with X."""
    cut = _cut(item.question)
    asked = _WHAT_WAS_DONE.fullmatch(cut.main) if cut else None
    answer = item.options[item.gold_option] if item.gold_option is not None else "".join(item.gold_texts[:1])
    if not (cut and asked and answer and cut.link in _OPPOSITE):
        return None
    words = tagged(cut.clause)
    verbs = [place for place, word in enumerate(words) if word.is_verb]
    if not verbs:
        return None
    # In "the boy holding a bat walks off" the participle belongs to the subject.
    verb = verbs[0] and next((place for place in verbs if words[place].tag != "VVG"), verbs[0])
    is_same_actor = verb == 0 or (verb == 1 and words[0].text.lower() in ("he", "she", "they"))
    actor = asked[2] if is_same_actor else joined(word.text for word in words[:verb])
    event = joined([words[verb].lemma, *(word.text for word in words[verb + 1 :])])
    if event in item.options:
        return None
    question = f"{asked[1]} {actor} do {_OPPOSITE[cut.link]} {asked[2]} {answer.rstrip('.')}{cut.position}?"
    # Without their full stops, which would set the new option apart.
    options = [event if i == item.gold_option else text.rstrip(".") for i, text in enumerate(item.options)]
    texts = () if options else (event,)
    return item._replace(question=question, options=tuple(options), gold_texts=texts, gold_spans=())
