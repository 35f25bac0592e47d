"""Telling a spoken lead-in, such as "Hey, do you happen to know", from the question that follows it."""

import re

from reelqa.agents.wording import AUXILIARY, QUESTION_WORD, word_set

# A lead-in has one of these,
_CUES = word_set("""
    ask asked asking question questions tell know wonder wondered wondering curious curiosity explain clarify
    understand help please kindly hey hi hello sorry excuse pardon ok okay so well um uh er hmm anyway honestly
    answer idea think reckon guess remind figure find wish check confirm sure thanks listen able say
""")
# and little besides these.
_PATTER = _CUES | word_set("""
    i me my we us you your it there here a an one any some something thing and but if to for of on about with
    out by way just now then also really actually maybe perhaps quick quickly small little more another last
    am is are was be been do does have has had can could may might will would should let s m d ll ve t don
    not no got get want wanted like love need hope hoping trying meaning mind able happen moment second minute
    sec alright right good morning evening eager keen interested appreciate great bother bothering trouble
    possible chance possibly learn hear share enlighten inform all that this what the pick brain
""")
# Any other word after one of these may be about the video, or about the form of the answer.
_POINTERS = word_set("the this that these those my in on of about at with as like only not no answer is am")
_CONTEXT = word_set("he she they him her them his their before after while during except ignore ignoring")
_SPEAKERS = word_set("i me you please")
_MOST_OTHER_WORDS = 2
_REFERS_BACK = re.compile(r"\b(?:it|its|they|them|their|he|she|him|his|her|one|that|those)\b", re.IGNORECASE)
_REPORTS_THE_PAST = re.compile(r"(?:did|was|were|had)\b", re.IGNORECASE)
_START = re.compile(
    rf"(?<=\W){QUESTION_WORD.pattern}|(?<=[,.:;!?] )(?:{AUXILIARY}|describe|summar\w+)\b", re.IGNORECASE
)


def without_lead_in(question: str) -> str:
    """Words that might matter to the answer are never dropped: in doubt the question stays whole."""
    starts = [found.start() for found in _START.finditer(question)]
    return next(
        (question[start:] for start in reversed(starts) if _is_lead_in(question[:start], question[start:])),
        question,
    )


def _is_lead_in(lead: str, rest: str) -> bool:
    written = re.findall(r"\w+", lead)
    words = [word.lower() for word in written]
    if _CUES.isdisjoint(words) or len(rest.split()) < 2 or _REPORTS_THE_PAST.match(lead):
        return False
    others = [index for index, word in enumerate(words) if word not in _PATTER]
    is_set_off = re.search(r"(?:[,.:;!?]|\bis)\s*$", lead)
    if QUESTION_WORD.search(lead) and (others or not is_set_off):
        return False  # "How do you know where he is?"
    if not is_set_off and _SPEAKERS.isdisjoint(words) and (others or re.match(AUXILIARY, words[0])):
        return False  # "Does anyone ask where the exit is?"
    return len(others) <= _MOST_OTHER_WORDS * (not _REFERS_BACK.search(rest)) and not any(
        words[index] in _CONTEXT
        or not words[index].isalpha()
        or (index and (words[index - 1] in _POINTERS or written[index].istitle()))
        for index in others
    )
