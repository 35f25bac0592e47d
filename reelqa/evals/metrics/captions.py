"""CIDEr-D, BLEU and ROUGE-L, as the ActivityNet paragraph benchmark computes them."""

import math
import re
from collections import Counter
from collections.abc import Sequence

_ORDERS = range(1, 5)

Words = list[str]
Grams = Counter[tuple[str, ...]]


def caption_metrics(paragraphs: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, list[float]]:
    """A value for each video. Each metric is the mean of its values."""
    said = [_words(paragraph) for paragraph in paragraphs]
    gold = [[_words(reference) for reference in group] for group in references]
    said_grams = [_grams(words) for words in said]
    gold_grams = [[_grams(words) for words in group] for group in gold]
    return {
        "cider": _cider(said_grams, gold_grams),
        **_bleu(said_grams, gold_grams),
        "rouge_l": [_rouge_l(words, group) for words, group in zip(said, gold, strict=True)],
    }


def _words(text: str) -> Words:
    return [word.lower() for word in re.findall("[a-zA-Z]+", text)]


def _grams(words: Words) -> list[Grams]:
    return [Counter(zip(*(words[shift:] for shift in range(order)), strict=False)) for order in _ORDERS]


def _cider(said: list[list[Grams]], gold: list[list[list[Grams]]]) -> list[float]:
    videos_with: Grams = Counter()
    for group in gold:
        videos_with.update(set().union(*(grams for reference in group for grams in reference)))
    log_videos = math.log(len(gold))
    rarity = {gram: log_videos - math.log(count) for gram, count in videos_with.items()}

    def weigh(grams: Grams) -> dict[tuple[str, ...], float]:
        return {gram: count * rarity.get(gram, log_videos) for gram, count in grams.items()}

    scores = []
    for paragraph, group in zip(said, gold, strict=True):
        weighted, total = [weigh(grams) for grams in paragraph], 0.0
        for reference in group:
            length_penalty = math.exp(-((paragraph[1].total() - reference[1].total()) ** 2) / 72)
            for ours, theirs in zip(weighted, map(weigh, reference), strict=True):
                if norms := math.hypot(*ours.values()) * math.hypot(*theirs.values()):
                    shared = sum(min(w, theirs[g]) * theirs[g] for g, w in ours.items() if g in theirs)
                    total += shared / norms * length_penalty
        scores.append(10 * total / len(_ORDERS) / len(group))
    return scores


def _bleu(said: list[list[Grams]], gold: list[list[list[Grams]]]) -> dict[str, list[float]]:
    """BLEU has no value for one video, so each gets the score plus its jackknife influence on it."""
    counts = [_bleu_counts(paragraph, group) for paragraph, group in zip(said, gold, strict=True)]
    totals = [sum(column) for column in zip(*counts, strict=True)]
    without_each = [[total - own for total, own in zip(totals, row, strict=True)] for row in counts]
    values = {}
    for order in _ORDERS:
        score = _corpus_bleu(totals, order)
        left_out = [_corpus_bleu(rest, order) for rest in without_each]
        centre = math.fsum(left_out) / len(counts)
        values[f"bleu_{order}"] = [score + (len(counts) - 1) * (centre - other) for other in left_out]
    return values


def _bleu_counts(paragraph: list[Grams], group: list[list[Grams]]) -> list[int]:
    """The closest reference length, then for each order the n-grams said and those that match."""
    length = paragraph[0].total()
    counts = [min((reference[0].total() for reference in group), key=lambda n: (abs(n - length), n))]
    for grams, references in zip(paragraph, zip(*group, strict=True), strict=True):
        allowed = references[0].copy()
        for reference in references[1:]:
            allowed |= reference
        counts += [grams.total(), (grams & allowed).total()]
    return counts


def _corpus_bleu(counts: Sequence[int], order: int) -> float:
    reference_length, said, matched = counts[0], counts[1::2][:order], counts[2::2][:order]
    if 0 in matched:
        return 0.0
    brevity = math.exp(min(0.0, 1 - reference_length / said[0]))
    return brevity * math.pow(math.prod(matched) / math.prod(said), 1 / order)


def _rouge_l(words: Words, references: list[Words]) -> float:
    common = [common_subsequence_length(words, reference) for reference in references]
    if not any(common):
        return 0.0
    precision = max(common) / len(words)
    recall = max(length / len(other) for length, other in zip(common, references, strict=True) if other)
    return (1 + 1.44) * precision * recall / (recall + 1.44 * precision)


def common_subsequence_length(first: Words, second: Words) -> int:
    """Bit-parallel: a row of the usual table is one integer, with a 0 bit where the row steps up."""
    positions: dict[str, int] = {}
    for index, word in enumerate(second):
        positions[word] = positions.get(word, 0) | 1 << index
    row = all_bits = (1 << len(second)) - 1
    for word in first:
        matches = row & positions.get(word, 0)
        row = ((row + matches) | (row - matches)) & all_bits
    return len(second) - row.bit_count()
