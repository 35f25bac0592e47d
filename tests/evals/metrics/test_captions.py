import math
from functools import cache
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelqa.evals.metrics.captions import caption_metrics, common_subsequence_length

words = st.lists(st.sampled_from("abc"), max_size=12)


def test_one_perfect_paragraph_and_one_empty():
    values = caption_metrics(["A man runs 2 far!", ""], [["a man runs far"], ["two dogs dig deep"]])
    assert (values["cider"], values["rouge_l"]) == (pytest.approx([10, 0]), [1, 0])
    assert mean(values["bleu_4"]) == pytest.approx(math.exp(1 - 8 / 4))


@given(words, words)
def test_common_subsequence_equals_the_recursion(first, second):
    @cache
    def longest(i, j):
        if i < 0 or j < 0:
            return 0
        return (
            longest(i - 1, j - 1) + 1 if first[i] == second[j] else max(longest(i - 1, j), longest(i, j - 1))
        )

    assert common_subsequence_length(first, second) == longest(len(first) - 1, len(second) - 1)
