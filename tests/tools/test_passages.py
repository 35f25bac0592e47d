import pytest

from reelqa import Engine
from reelqa.tools import Passage, best_passages
from reelqa.video.view import View
from tests.scripted_models import colour_models

TEXTS = ["The red bus was late.", "Invoice 7731 is overdue.", "The doctor told him to give up coffee."]
PASSAGES = [Passage((number, number + 1), text) for number, text in enumerate(TEXTS)]


def kit_of(engine):
    return engine.kit(View.of_captions("talk", ["a talk"]))


def test_words_match_in_any_form_and_a_score_ignores_the_other_passages():
    kit = kit_of(Engine(**colour_models()))
    best, other = best_passages(kit, "Which INVOICES?", PASSAGES, 2)
    assert best[0] == PASSAGES[1] and 1 >= best[1] > other[1] >= 0
    assert best_passages(kit, "Which INVOICES?", [PASSAGES[1]], 5) == [best]
    assert best_passages(kit, "anything", [], 5) == []


@pytest.mark.real_models
def test_meaning_matches_without_shared_words_and_nothing_scores_low():
    kit = kit_of(Engine())
    [(advice, score)] = best_passages(kit, "What medical advice did he get?", PASSAGES, 1)
    [(_, unrelated)] = best_passages(kit, "How tall is the mountain?", PASSAGES, 1)
    assert advice == PASSAGES[2] and score > 0.15 and unrelated < 0.05


def test_a_line_that_stays_on_a_growing_slide_is_one_hit():
    slides = [Passage((count, count + 1), "\n".join(TEXTS[:count])) for count in (1, 2, 3)]
    hits = best_passages(kit_of(Engine(**colour_models())), "the red bus", slides, 5)
    assert [passage for passage, _ in hits] == slides[:1]


def test_a_topic_that_keeps_coming_up_does_not_fill_the_list():
    texts = [*(f"The red van passed {hour} times." for hour in range(8)), "A blue bus was stolen."]
    passages = [Passage((2 * number, 2 * number + 1), text) for number, text in enumerate(texts)]
    kit = kit_of(Engine(**colour_models()))
    assert passages[-1] in dict(best_passages(kit, "Was a red van or a blue car towed?", passages, 2))
    assert [passage for passage, _ in best_passages(kit, "red van", passages, 8)] == passages[:8]
