"""From what was typed to a question that stands alone, with its video and span."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from reelqa.agents import wording
from reelqa.chat import references
from reelqa.chat.times import NEARBY_S, named_time
from reelqa.chat.turn import Turn
from reelqa.errors import UsageError
from reelqa.spans import Span, clock

_SHORTEST_S = 0.5
_LEAD_IN = re.compile(r"^(?:(?:and|so|but|ok|okay|well)\b\W*)+", re.I)
_THAT = (
    r"(?:that|this)(?: (?:point|moment|time|happen(?:s|ed)))?(?=\s*(?:,|$)|\s+(?:what|who|where|did|does)\b)"
)
_RELATIONS = {
    "after": re.compile(
        rf"\b(?:(?:right|just) )?after {_THAT}|\bafterwards?\b|^then\b|\b(?:next|later(?: on)?|after)$"
        r"|(?<=what )then$|(?<=happens )then$|(?<=happened )then$|(?<=do )then$",
        re.I,
    ),
    "before": re.compile(
        rf"\b(?:(?:right|just) )?(?:before|prior to) {_THAT}|\b(?:beforehand|earlier|previously|before)$",
        re.I,
    ),
    "during": re.compile(
        rf"\b(?:at|in) (?:that|the same) (?:point|moment|time|scene)\b|\bduring {_THAT}"
        r"|\bmeanwhile\b|\bthen$",
        re.I,
    ),
}
_BARE = re.compile(
    r"(?:(why|how|where|when|who)(?: not| so| exactly| (?:is|was) (?:that|this)"
    r"| (?:did|does) (?:that|this|it) happen"
    r"| (?:did|does|do) (?:he|she|it|they) do (?:that|this|it))?|how come)",
    re.I,
)
_ABOUT_THE_VIDEO = re.compile(r"(?:where|who) (?:is|was) (?:this|that)", re.I)  # with nothing said before
_WHAT_ABOUT = re.compile(r"(?:what|how) about\b\s*(.*)", re.I)
_WHAT_HAPPENS = re.compile(r"what(?: happen(?:s|ed)|(?: is| was|'s) (?:happening|going on))\?", re.I)
_POINTING = re.compile(r"\b(?:is|was|are|were|do|did) (?:that|those|these)$|\bwho else\b|\bwhat else\b", re.I)
_NOT_A_MOMENT = re.compile(r"^when\b|\b(?:how (?:many times|often|long)|ever|again|back|video|clip)\b", re.I)


@dataclass(frozen=True)
class Reading:
    question: str
    video: str | None = None
    within: Span | None = None
    leans_on_words: bool = False  # whether the last question or answer supplied some of its meaning

    @property
    def wants_description(self) -> bool:
        """Asking what happens in a span names nothing for an agent to look for."""
        return self.within is not None and bool(_WHAT_HAPPENS.fullmatch(self.question))


def read(typed: str, video: str | None, last: Turn | None, duration_of: Callable[[str], float]) -> Reading:
    """`video` is the one chosen, if any. A question that is no follow-up comes back untouched."""
    if last and video not in (None, last.topic):
        last = None
    text = _LEAD_IN.sub("", wording.tidy(typed.replace("\u2019", "'")))
    time = named_time(text)
    relation = None
    if time:
        text = wording.tidy(time.rest)
    elif last and not re.search(r"\bor\b", text):  # "does A come earlier or later" stands alone
        relation = next((name for name, words in _RELATIONS.items() if words.search(text)), None)
        text = wording.tidy(_RELATIONS[relation].sub("", text)) if relation else text
    if not time and not last:
        is_bare = _BARE.fullmatch(text) and not _ABOUT_THE_VIDEO.fullmatch(text)
        if is_bare or re.search(rf"\b(?:after|before) {_THAT}", text, re.I):
            raise UsageError(
                "There is no earlier answer about this video to follow up. Ask a whole question."
            )
        return Reading(typed, video)

    question, same_moment = _spelled_out(text, last, repeats=bool(time))
    if not (time or relation or question):
        return Reading(typed, video)
    leans_on_words, question = question is not None, question or f"{text}?"
    if text.lower() in ("", "what", "what about", "what's") and (relation or not last):
        leans_on_words, question = False, "What happens?"
    question = question[0].upper() + question[1:]
    video = video or (last.topic if last else None)
    # "What happens next" wants the next thing; "does he come back later" wants all that is left.
    reach_s = NEARBY_S if re.match(r"what\b", question, re.I) else math.inf
    within = last.span if last and same_moment else None
    if time:
        if video is None:
            raise UsageError("A time needs one video. Choose the video first, then ask again.")
        within = time.span(duration_of(video), reach_s)
    elif relation and last:
        if video is None or last.span is None:
            raise UsageError(
                'The last answer points at no moment. Give a time, as in "what happens at 0:30?"'
            )
        within = _beside(last.span, relation, duration_of(video), reach_s)
    return Reading(question, video, within, leans_on_words)


def _spelled_out(text: str, last: Turn | None, *, repeats: bool) -> tuple[str | None, bool]:
    """(The whole question, or None if it borrows no words; whether it is about the last moment)."""
    if last is None:
        return None, False
    about = _WHAT_ABOUT.fullmatch(text)
    if repeats and (not text or (about and not about[1])):
        return last.answer.question, False  # "and at 0:20?"
    if about and about[1]:
        return references.with_other_subject(about[1], last.answer), False
    if bare := _BARE.fullmatch(text):
        word = (bare[1] or "why").lower()
        return references.about_the_answer(word, last.answer), word != "when"
    spelled = references.without_pronouns(text, last.answer) or (text if _POINTING.search(text) else None)
    if spelled is None:
        return None, False
    has_own_time = (
        _NOT_A_MOMENT.search(text) or wording.clauses(text) or wording.named_part(text)[0] != "none"
    )
    return f"{spelled}?", not has_own_time


def _beside(span: Span, relation: str, duration_s: float, reach_s: float) -> Span:
    if relation == "during":
        return span
    start, end = (span[1], span[1] + reach_s) if relation == "after" else (span[0] - reach_s, span[0])
    start, end = max(0.0, start), min(duration_s, end)
    if end - start < _SHORTEST_S:
        raise UsageError(
            f"The last answer covers {clock(span[0])}-{clock(span[1])}, and the video has nothing {relation} "
            'that. Give a time instead, as in "what happens at 0:05?"'
        )
    return start, end
