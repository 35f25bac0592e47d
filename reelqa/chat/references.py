"""Spelling out what a follow-up leaves unsaid, from the last question and its answer. English only."""

import re

from reelqa.agents import wording
from reelqa.answer import Answer

_PERSON = re.compile(
    r"\b(?:(?P<he>man|boy|guy|father|dad|gentleman)|(?P<she>woman|girl|lady|mother|mum|mom)"
    r"|(?P<they>people|men|women|children|kids|boys|girls|ladies)"
    r"|(?P<either>person|child|kid|baby|toddler|adult|player|worker|speaker|driver|rider|presenter))$"
)
_PRONOUN = re.compile(r"\b(?:it|its|he|him|his|she|her|they|them|their|(?:that|this) one)\b(?:'s)?", re.I)
_KINDS = {"he": "he", "him": "he", "his": "he", "she": "she", "her": "she"} | dict.fromkeys(
    ("they", "them", "their"), "they"
)
_EMPTY_IT = re.compile(
    r"\b(?:rain|snow)(?:s|ing|y)?\b|\b(?:sunny|cloudy|windy|day|daytime|night|indoors|outdoors)\b"
    r"|\bwhat time is it\b|\bit (?:all )?about\W*$|\bit (?:true|safe to|possible|take)\b",
    re.I,
)
_ASKING = re.compile(
    r"^(?P<word>what colou?r|what|when|where|why|how)?\s*(?P<rest>(?:is|are|was|were|do|does|did)\s.+)$", re.I
)
_HAS_VERB = re.compile(r"^(?:he|she|it|they|there)\b|\b(?:is|are|was|were|has|have)\b", re.I)


def about_the_answer(word: str, last: Answer) -> str:
    """A bare "why", "how", "where", "when" or "who" as a whole question."""
    said = (
        wording.tidy(re.split(r"(?<=[.!?])\s", last.answer, maxsplit=1)[0])
        if last.status == "answered"
        else ""
    )
    if re.search(r"\d:\d\d", said):
        said = ""  # a time, which states no event
    cuts = wording.clauses(last.question)
    asked = _ASKING.match(cuts[0].main if cuts else wording.tidy(last.question))
    denied = bool(re.match(r"no\b", said, re.I))
    said = re.sub(r"^(?:yes|no|because)\b\W*", "", said, flags=re.I)
    said = said[:1].lower() + said[1:]
    is_sentence = len(said.split()) > 4 or bool(_HAS_VERB.search(said))
    if asked and not is_sentence:
        rest = asked["rest"][0].lower() + asked["rest"][1:]
        if (asked["word"] or "").lower().startswith("what") and said:
            rest = re.sub(r"\s+do(?:ing)?$", "", rest) + f" {said}"
        rest = rest.replace(" ", "n't ", 1) if denied else rest
        return f"{word.capitalize()} {rest}?"
    return f"{word.capitalize()} is it that {said or wording.event_of(last.question)}?"


def with_other_subject(subject: str, last: Answer) -> str:
    """For "what about the woman?": the last question, asked of her."""
    for thing in wording.things(last.question)[:1]:
        return re.sub(rf"\b\w+\s+{re.escape(thing)}", lambda _: subject, last.question, count=1, flags=re.I)
    return f"{wording.tidy(last.question)}, for {subject}?"


def without_pronouns(question: str, last: Answer) -> str | None:
    """None if no pronoun points outside the question. One with no fitting noun is left as it is."""
    answered = wording.things(last.answer) if last.status == "answered" else []
    asked = wording.things(re.sub(r"\bhow many\b", "the", last.question, flags=re.I))
    # What the answer brought up is fresher than what the question already named.
    candidates = [thing for thing in answered if thing not in asked] + asked
    outside = False

    def spell_out(pronoun: re.Match[str]) -> str:
        nonlocal outside
        word, _, contraction = pronoun[0].lower().partition("'")
        kind, before = _KINDS.get(word, "it"), question[: pronoun.start()]
        if kind == "it" and (_EMPTY_IT.search(question) or re.search(r"\b(?:video|clip)\b", before, re.I)):
            return pronoun[0]
        if re.search(r"\b(?:who|some\w+|any\w+)\b.*\w\s", before, re.I) and word in ("his", "her", "their"):
            return pronoun[0]
        if _PRONOUN.search(before) and kind in (
            _KINDS.get(p.lower(), "it") for p in _PRONOUN.findall(before)
        ):
            return pronoun[0]
        own = wording.things(before)
        if any(_fits(thing, kind) or (kind in ("he", "she") and not _PERSON.search(thing)) for thing in own):
            return pronoun[0]
        outside = True
        thing = next((thing for thing in candidates if _fits(thing, kind)), None)
        if thing is None or word == "her":  # "her" may or may not be possessive
            return pronoun[0]
        return f"the {thing}" + (" is" if contraction else "'s" if word in ("its", "his", "their") else "")

    spelled = _PRONOUN.sub(spell_out, question)
    return spelled if outside else None


def _fits(thing: str, kind: str) -> bool:
    if person := _PERSON.search(thing):
        return person.lastgroup == kind or (person.lastgroup == "either" and kind in ("he", "she"))
    return kind == ("they" if re.search(r"[^su]s$", thing) else "it")
