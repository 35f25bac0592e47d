"""Timed text, spoken or shown, and finding the pieces that match a query."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from reelqa.models.protocols import Vectors
from reelqa.spans import Span
from reelqa.tools.kit import Kit
from reelqa.video.view import Frame

Shares = NDArray[np.float64]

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
    """Best first, scored from 0 to 1. The first score depends on no other passage, so videos can be compared.

    A passage that lacks some of the query's words loses score for each better hit that it resembles, or a
    topic that keeps coming up would fill the list.
    """
    if not passages:
        return []
    # One line of a full slide would drown in the rest, so a passage scores as its best line or as a whole.
    parts = [[*each.text.splitlines(), each.text] for each in passages]
    texts = {text: row for row, text in enumerate(dict.fromkeys(chain.from_iterable(parts)))}
    vectors = kit.meter.embed_texts(kit.models.text_embedder, [query, *texts])
    shared = _shares_of_words(query, texts)
    scores = _MEANING_SHARE * _alike(vectors[1:] @ vectors[0]) + (1 - _MEANING_SHARE) * shared
    matches = [max(map(texts.__getitem__, part), key=scores.__getitem__) for part in parts]
    # A line that stays up while a list grows is one hit, where it first appears.
    numbers = [
        n
        for n, passage in enumerate(passages)
        if not n or (matches[n - 1], passages[n - 1].span[1]) != (matches[n], passage.span[0])
    ]
    rows = [matches[number] for number in numbers]
    picked = _varied(scores[rows], vectors[1:][rows], 1 - shared[rows])
    best = [(passages[numbers[pick]], score) for pick, score in islice(picked, count)]
    kit.record("best_passages", [[*each.span, each.text, score] for each, score in best], query=query)
    return best


def _varied(scores: Shares, vectors: Vectors, doubts: Shares) -> Iterator[tuple[int, float]]:
    for _ in range(len(scores)):
        best = int(scores.round(3).argmax())
        yield best, round(float(scores[best]), 3)
        scores = np.where(scores < 0, -1, scores * (1 - doubts * _alike(vectors @ vectors[best]) ** 2))
        scores[best] = -1


def _alike(cosines: Vectors) -> Shares:
    return np.clip((cosines.astype(np.float64) - _UNRELATED) / (_ALIKE - _UNRELATED), 0, 1)


def _shares_of_words(query: str, texts: Iterable[str]) -> Shares:
    asked = _words(query)
    wanted = {stem(word) for word in {word for word in asked if not _PLAIN_WORDS.fullmatch(word)} or asked}
    counts = np.array([len(wanted.intersection(map(stem, _words(text)))) for text in texts], np.float64)
    return counts / max(1, len(wanted))


def _words(text: str) -> set[str]:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))  # without accents
    return set(_WORD.findall(bare.casefold()))


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word))  # one stemmer cannot serve two threads
