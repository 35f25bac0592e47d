import random

import pytest

from reelqa.evals.metrics.intervals import Sample


def test_covers_the_truth_when_questions_of_a_video_are_correlated():
    rng = random.Random(0)
    videos = [f"v{row % 24}" for row in range(192)]
    by_video, by_question = Sample(videos), Sample([str(row) for row in range(192)])
    hits = {by_video: 0, by_question: 0}
    for _ in range(400):
        skill = {video: rng.betavariate(1.4, 0.6) for video in videos[:24]}  # mean 0.7
        right = [rng.random() < skill[video] for video in videos]
        for sample in hits:
            _, low, high, _ = sample.share(right)
            hits[sample] += low <= 70 <= high
    assert 0.92 < hits[by_video] / 400 < 0.99
    assert hits[by_question] / 400 < 0.85


def test_a_perfect_score_keeps_a_width():
    assert Sample(list("abcdefghij")).share([1] * 10) == pytest.approx((100, 72.25, 100, 10), abs=0.01)


def test_one_value_has_no_interval():
    assert Sample(["v"]).mean([3], scale=1) == (3, None, None, 1)
