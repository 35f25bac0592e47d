"""Telling a spoken lead-in, such as "Hey, do you happen to know", from the question that follows it.

A lead-in is addressed to the listener, and says nothing about the video or the form of the answer.
"""

import re
from itertools import pairwise

from reelqa.agents.wording import AUXILIARY, QUESTION_WORD, things, word_set

_SPEAKERS = word_set("i me my we us you your please")
_CUES = word_set("""
    ask asking question questions tell know wonder wondering curious curiosity interest explain clarify help
    kindly hey hi hello yo greetings morning evening sorry apologies excuse pardon ok okay alright so well now
    um uh er oh hmm anyway honestly actually just quick thing idea guess check checking thanks listen say
    also next finally lastly way incidentally
""")
# Other words that carry nothing, even after "the" or "about".
_PATTER = _SPEAKERS | _CUES
_PATTER |= word_set("""
    it there here a an one any some something anything and but if to for of on about with out by then really
    maybe perhaps more another last am is are was be do have can could may would s m d ll ve t not no that
    this the what right answer moment second minute time chance record top following video clip mind meantime
    want like need hope happen able let been got trying meaning eager find
    asked wondered understand see learn hear recall remember notice describe share confirm determine identify
    discover establish decide grasp state specify indicate reveal reckon think sure unsure certain unclear as
""")
_POINTERS = word_set("the this that these those in about regarding concerning answer reply respond using")
_CONTEXT = word_set("""
    he she they him her them his their only except excluding ignore ignoring assume assuming suppose
    beginning start middle end left background foreground
""")
_TIME_WORDS = word_set("before after while during when until since once")

_START = re.compile(
    rf"(?<=\W){QUESTION_WORD.pattern}|(?<=[,.:;!?] )(?:{AUXILIARY}|describe|summar\w+)\b", re.IGNORECASE
)
_SET_OFF = re.compile(r"(?:[^\w\s]|\bis)\s*$")
_PRONOUN = re.compile(r"\b(?:it|its|they|them|their|he|she|him|his|her|one|those|i|me|my|we)\b", re.I)
_REPORTS_THE_PAST = re.compile(r"(?:did|was|were|had)\b", re.IGNORECASE)


def without_lead_in(question: str) -> str:
    cuts = ((question[: found.start()], question[found.start() :]) for found in _START.finditer(question))
    return min((rest for lead, rest in cuts if _is_lead_in(lead, rest)), key=len, default=question)


def _is_lead_in(lead: str, rest: str) -> bool:
    words = re.findall(r"\w+", lead.lower())
    if len(rest.split()) < 2 or not words or _REPORTS_THE_PAST.match(lead):
        return False
    is_set_off, is_patter = bool(_SET_OFF.search(lead)), _PATTER.issuperset(words)
    if _SPEAKERS.isdisjoint(words):
        # "Does anyone ask where the exit is?" is about the video.
        if _CUES.isdisjoint(words) or not (is_set_off or (is_patter and not re.match(AUXILIARY, words[0]))):
            return False
    elif not is_set_off and not _introduces(re.split(r"[,.:;!?]", lead)[-1], words):
        return False
    return is_patter or not (_gives_context(lead, words) or _leans_on_context(rest))


def _introduces(clause: str, words: list[str]) -> bool:
    """As "do you recall" does, but not "how do you know" or "can you see a man"."""
    return not QUESTION_WORD.search(clause) and (words[-1] in _PATTER or words[-2:-1] == ["to"])


def _gives_context(lead: str, words: list[str]) -> bool:
    if re.search(r"\d|\w,? [A-Z]\w", lead) or not _CONTEXT.isdisjoint(words):  # a time, a number or a name
        return True
    if any(word != "when" and QUESTION_WORD.match(word) for word in words):  # a question of its own
        return True
    return any(
        (first in _POINTERS and second not in _PATTER) or (first in _TIME_WORDS and second != "you")
        for first, second in pairwise(words)
    )


def _leans_on_context(question: str) -> bool:
    pronoun = _PRONOUN.search(question)
    return pronoun is not None and not things(question[: pronoun.start()])
