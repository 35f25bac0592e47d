"""Timed text, spoken or shown, and finding the pieces that match a query."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from reelqa.spans import Span
from reelqa.tools.kit import Kit
from reelqa.video.view import Frame

# Chinese and Japanese have no spaces, so there each character is a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_PLAIN_WORDS = re.compile(
    "a|an|the|this|that|these|those|i|you|he|she|it|we|they|me|him|her|us|them|my|your|his|its|our|their|"
    "is|are|was|were|be|been|am|do|does|did|has|have|had|will|would|can|could|should|s|t|ve|ll|d|re|m|"
    "of|in|on|at|to|for|from|by|with|about|as|into|and|or|but|if|so|there|any|some|someone|anyone|"
    "what|which|who|whom|whose|when|where|why|how|many|much|"
    "say|says|said|mention|mentions|mentioned|according|speaker|video|written|shown"
)
# The cosines that a sentence encoder gives to unrelated texts and to an answer beside its question.
_UNRELATED, _ALIKE = 0.15, 0.75
_MEANING_SHARE = 0.6


@dataclass(frozen=True)
class Passage:
    span: Span
    text: str
    frame: Frame | None = None  # the frame that on-screen text was read from


def best_passages(
    kit: Kit, query: str, passages: Sequence[Passage], count: int
) -> list[tuple[Passage, float]]:
    """Best first, scored from 0 to 1. A score depends on no other passage, so videos can be compared."""
    if not passages:
        return []
    # One line of a full slide would drown in the rest, so a passage scores as its best line or as a whole.
    parts = [[*each.text.splitlines(), each.text] for each in passages]
    scores = _scores(kit, query, list(dict.fromkeys(chain.from_iterable(parts))))
    matches = [max(texts, key=scores.__getitem__) for texts in parts]
    ranked = [
        (passage, scores[matches[row]])
        for row, passage in enumerate(passages)
        # A line that stays up while a list grows is one hit, where it first appears.
        if not row or (matches[row - 1], passages[row - 1].span[1]) != (matches[row], passage.span[0])
    ]
    best = sorted(ranked, key=lambda hit: -hit[1])[:count]
    kit.record("best_passages", [[*each.span, each.text, score] for each, score in best], query=query)
    return best


def _scores(kit: Kit, query: str, texts: Sequence[str]) -> dict[str, float]:
    vectors = kit.meter.embed_texts(kit.models.text_embedder, [query, *texts])
    meaning = np.clip((vectors[1:] @ vectors[0] - _UNRELATED) / (_ALIKE - _UNRELATED), 0, 1)
    asked = _words(query)
    wanted = {stem(word) for word in {word for word in asked if not _PLAIN_WORDS.fullmatch(word)} or asked}
    shared = np.array([len(wanted.intersection(map(stem, _words(text)))) for text in texts])
    scores = _MEANING_SHARE * meaning + (1 - _MEANING_SHARE) * shared / max(1, len(wanted))
    return dict(zip(texts, scores.round(3).tolist(), strict=True))


def _words(text: str) -> set[str]:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))  # without accents
    return set(_WORD.findall(bare.casefold()))


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word))  # one stemmer cannot serve two threads
