"""What the words of an English question say about time. No model is involved."""

import re
from dataclasses import dataclass

from reelqa.spans import Span

_VIDEO = r"(?:the |this )?(?:video|clip|recording|footage|film|movie)"
_PART_WORDS = {
    "beginning": "beginning|begining|start|outset|first half|first part",
    "middle": "middle|mid",
    "end": "end|ending|second half|last part|later part",
}
# "The end of the rope" and "start to run" name no part of the video.
_PART = re.compile(
    rf"\b(?:(?:at|in|near|nearing|nearer|towards?|around|by|during|from|to|before|after)\s+)+(?:the\s+)?(?:very\s+)?"
    rf"(?:{'|'.join(f'(?P<{part}>{words})' for part, words in _PART_WORDS.items())})\b(?:\s+part\b)?"
    rf"(?:\s+(?:of|in)\s+{_VIDEO}\b|(?!\s+(?:of\b|to\b|part\b)))",
    re.IGNORECASE,
)
_PART_ADVERB = re.compile(r"\b(?:(?P<beginning>at first|initially)|(?P<end>finally|eventually))\b", re.I)
_CONJUNCTIONS = {"before": "before", "prior to": "before", "after": "after"}
_CONJUNCTION = re.compile(r"\b(?:before|prior to|(?<!look )(?<!looking )after|while|when|during|as)\b", re.I)
QUESTION_WORD = re.compile(r"\b(?:what|why|how|where|who|whom|whose|which|when)\b", re.IGNORECASE)
AUXILIARY = r"(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would)"
_OPENING = re.compile(
    rf"^(?:(?:why|how many|how|where|who|when|what colou?r|what|which)\s+)?(?:{AUXILIARY}\s+)?(?:there\s+)?",
    re.I,
)
_WHOLE_VIDEO = re.compile(rf"\s+(?:in|throughout|during|of)\s+{_VIDEO}\b", re.IGNORECASE)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FILLER = word_set("""
    a an the this that these those of in on at to for from with by into onto and or but is are was were be
    been being do does did doing done has have had he she it they him her them his its their there here
    what why how where who which when up down out off over s not
""")
_LINKS = word_set("""
    after before while as during near behind beside under above below next inside outside around through
    towards toward across along against between so if then again away back together first very all both
    can will would could now also just still another
""")
_VERBS = word_set("""
    go goe went get got put make made take took taken come came give gave keep kept feel felt react move look
    hold held use say said try walk run ran sit sat stand stood turn play eat ate drink wear wore open close
    enter leave left fall fell throw threw pick pull push carry lift raise bend start stop begin appear
    happen see saw watch show ride jump climb lean touch reach point pass smile laugh talk hit kick cut pour
""")
_PEOPLE = word_set("man men woman women boy girl child children kid adult person people lady guy")
_PARTICIPLE = re.compile(r"\w{3,}(?:ing|ed|ly)")
_ABSTRACT = word_set("""
    video clip recording footage scene frame camera cameraman screen beginning start middle end moment time
    colour color kind type sort number name reason purpose goal theme topic relationship weather mood
    main primary overall most same other way direction position location place side left right front top
    bottom background foreground while lot bit event action activity thing object step order sequence
""")
_DETERMINER = r"\b(?:the|an?|his|her|its|their|some)\s+"


@dataclass(frozen=True)
class Clauses:
    """A question cut at a time word: what is asked, and the event that it is tied to."""

    main: str
    conjunction: str  # before, after or while
    anchor: str


def tidy(text: str) -> str:
    return " ".join(text.split()).strip(" ,.?!:;")


def named_part(question: str) -> tuple[str, str]:
    """(beginning, middle, end or none; the question without those words)."""
    found = _PART.search(question) or _PART_ADVERB.search(question)
    if found is None or found.lastgroup is None:
        return "none", tidy(question)
    return found.lastgroup, tidy(question[: found.start()] + question[found.end() :]) or tidy(question)


def part_span(part: str, extent: Span, share: float) -> Span:
    start, end = extent
    offset = {"beginning": 0.0, "middle": (1 - share) / 2, "end": 1 - share}[part]
    return start + offset * (end - start), start + (offset + share) * (end - start)


def clauses(question: str) -> list[Clauses]:
    """Each way to cut the question at a time word, explicit before and after first."""
    cuts = []
    for word in _CONJUNCTION.finditer(question):
        main, anchor = tidy(question[: word.start()]), tidy(question[word.end() :])
        if re.match(rf"{AUXILIARY}\b", anchor, re.IGNORECASE):
            continue  # "when does ..." asks for a time
        if not QUESTION_WORD.search(main) and (
            turn := re.search(rf",|{QUESTION_WORD.pattern}", anchor, re.I)
        ):
            main, anchor = tidy(anchor[turn.start() :]), tidy(anchor[: turn.start()])  # "After X, what ..."
        if len(main.split()) > 1 and content_words(anchor):
            cuts.append(Clauses(main, _CONJUNCTIONS.get(word[0].lower(), "while"), anchor))
    return sorted(cuts, key=lambda cut: cut.conjunction == "while")


def event_of(question: str) -> str:
    """What a question is about: "why did the dog bark in the video" gives "the dog bark"."""
    return tidy(_WHOLE_VIDEO.sub("", _OPENING.sub("", tidy(question)))) or tidy(question)


def content_words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word not in FILLER]


def things(text: str) -> list[str]:
    """The visible things that a text takes for granted: "why does the old man hold a cup" gives two.

    A phrase runs from a determiner to the next function word or verb. Both mistakes are mild: a verb
    left on still describes the thing, and a thing that is missed is merely not checked.
    """
    found = []
    for match in re.finditer(rf"{_DETERMINER}(?=([\w -]+))", text.lower()):
        words: list[str] = []
        for word in match[1].split()[:3]:
            is_verb = word in _VERBS or word.removesuffix("s") in _VERBS or _PARTICIPLE.fullmatch(word)
            if word in FILLER or word in _LINKS or (words and is_verb):
                break
            words.append(word)
            if word in _PEOPLE:  # whatever follows is their action
                break
        if words and _ABSTRACT.isdisjoint(word.removesuffix("s") for word in words):
            found.append(" ".join(words))
    return list(dict.fromkeys(found))
