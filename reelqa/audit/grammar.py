"""Words and their parts of speech, from the Hanover Tagger's English model."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

TAGGER = "HanTa"
TIME_WORD = re.compile(r"\b(?:before|after|while|when|as)\b", re.IGNORECASE)
# Where in the video, as in "near the end of the video".
POSITION = re.compile(
    r"\s*\b(?:at|in|near|nearing|towards?|around) the (?:start|beginning|middle|end)"
    r"(?: of the (?:video|clip))?(?! of)\b",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"\w+(?:['\u2019-]\w+)*|[^\w\s]")
_ABOUT_THE_FOOTAGE = frozenset(("video", "clip", "start", "beginning", "middle", "end", "s"))


class Word(NamedTuple):
    text: str
    lemma: str
    tag: str  # of the British National Corpus's C5 set

    @property
    def is_noun(self) -> bool:
        return self.tag.startswith("N")

    @property
    def is_verb(self) -> bool:
        return self.tag.startswith("V")


@lru_cache(maxsize=4096)
def tagged(text: str) -> tuple[Word, ...]:
    tokens = _TOKEN.findall(text)
    return tuple(Word(*row) for row in _tagger().tag_sent(tokens)) if tokens else ()


def joined(words: Iterable[str]) -> str:
    return re.sub(r" ([?!.,;:])", r"\1", " ".join(words))


def things(text: str) -> list[str]:
    """The nouns that name something in the scene."""
    nouns = (word.text.lower() for word in tagged(text) if word.is_noun)
    return list(dict.fromkeys(noun for noun in nouns if noun not in _ABOUT_THE_FOOTAGE))


def content(text: str) -> set[str]:
    """The lemmas of nouns, full verbs, adjectives and numbers."""
    return {word.lemma.lower() for word in tagged(text) if word.tag.startswith(("N", "VV", "AJ", "CRD"))}


@cache
def _tagger() -> Any:
    from HanTa.HanoverTagger import HanoverTagger

    # By its full path: given a bare name, HanTa would unpickle a file of that name in the working folder.
    return HanoverTagger(str(files("HanTa") / "morphmodel_en.pgz"))
