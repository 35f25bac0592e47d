import pytest

from reelqa.errors import DataError
from reelqa.evals.datasets import get_dataset
from reelqa.evals.items import Item, Prediction
from reelqa.evals.scoring import add_flip_rate, paired_difference, score_items

CUSTOM = get_dataset("custom")
ITEMS = [
    Item(str(n), f"v{n}", "Q", "choice", ("red", "blue", "red"), 0, (), ((0, 4),), (f"g{n % 2}",), None, 8)
    for n in range(5)
]
PREDICTIONS = {
    "0": Prediction(2, ((2, 6), (0, 4))),
    "1": Prediction(0, ((0, 4),), failed=True),
    "2": Prediction("purple", ((0, 4),)),
    "3": Prediction("red"),
    "other": Prediction(0),
}


def test_what_is_missing_failed_or_unreadable_is_wrong_and_counted():
    flat = score_items(CUSTOM, ITEMS, PREDICTIONS).flat()
    expected = {"acc_qa": 40, "acc_g1": 50, "acc_gqa": 20, "miop": 30, "miou": 80 / 3, "miop_g0": 50}
    expected |= {"n_missing": 1, "n_failed": 1, "n_unanswered": 1, "n_no_span": 3, "n_unknown_ids": 1}
    expected |= {"mean_span_s": 4, "prior_whole_miou": 50}
    assert {name: flat[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("dataset", "answer", "accuracy"),
    [("custom", "The Ladle.", 100), ("ivqa", "ladle", 50), ("ivqa", "a spoon", 100), ("ivqa", "", 0)],
)
def test_open_answers(dataset, answer, accuracy):
    item = Item("1", "v", "Q", "open", gold_texts=("spoon", "spoon", "ladle", "spoon", "fork"))
    assert score_items(get_dataset(dataset), [item], {"1": Prediction(answer)}).flat()["acc_qa"] == accuracy


def test_judged_and_unlabelled_items_get_a_note_and_no_score():
    items = [Item("1", "v", "Q", "open", gold_texts=("x",)), Item("2", "v", "Q", "choice", ("x", "y"))]
    scores = score_items(get_dataset("videochatgpt"), items, {"1": Prediction("x")})
    assert (scores.metrics, len(scores.notes)) == ({}, 2)


def test_flips_compare_indices_and_a_missing_answer_is_a_value():
    originals = [item._replace(options=("x", "y", "z")) for item in ITEMS]
    before = {"0": Prediction("z"), "1": Prediction(0), "3": Prediction("y")}
    scores = score_items(CUSTOM, ITEMS, PREDICTIONS)
    add_flip_rate(scores, CUSTOM, ITEMS, PREDICTIONS, originals, before)
    assert (scores.flat()["flip_rate"], scores.flat()["acc_qa_original"]) == (40, 20)


def test_paired_difference_matches_items_by_id():
    first = score_items(CUSTOM, ITEMS, PREDICTIONS)
    assert paired_difference(first, score_items(CUSTOM, ITEMS[::-1], PREDICTIONS), "miou").value == 0
    better = score_items(CUSTOM, ITEMS[::-1], PREDICTIONS | {"4": Prediction(0)})
    # Differences 0, 0, 0, 0, 1: a standard error of 0.2, and t = 2.776.
    assert paired_difference(first, better, "acc_qa") == pytest.approx((20, -35.52, 75.52, 5))
    with pytest.raises(DataError, match="Cannot pair"):
        paired_difference(first, score_items(CUSTOM, ITEMS[1:], PREDICTIONS), "acc_qa")
