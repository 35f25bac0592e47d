import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelqa.agents import plans, wording
from tests.scripted_models import first_valid


@pytest.mark.parametrize(
    ("question", "part", "rest"),
    [
        ("Why did the dog bark at the end of the video?", "end", "Why did the dog bark"),
        ("Near the START, who waves?", "beginning", "who waves"),
        ("what is at the end of the rope", "none", "what is at the end of the rope"),
        ("why did he start to run", "none", "why did he start to run"),
        ("who stands in the middle of the road", "none", "who stands in the middle of the road"),
    ],
)
def test_named_part(question, part, rest):
    assert wording.named_part(question) == (part, rest)


@pytest.mark.parametrize(
    ("question", "cut"),
    [
        ("What does he do after he walks in?", ("What does he do", "after", "he walks in")),
        ("Before the bell rings, who leaves?", ("who leaves", "before", "the bell rings")),
        ("how does she feel when the dog barks", ("how does she feel", "while", "the dog barks")),
        ("When does the dog bark?", None),
        ("why does she look after the baby", None),
    ],
)
def test_clauses(question, cut):
    assert wording.clauses(question)[:1] == ([wording.Clauses(*cut)] if cut else [])


WORDS = ["what", "why", "the", "dog", "after", "when", "at the end", "in the middle", "runs", '"', ",", "é"]


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(" ".join))
def test_a_grammar_allows_only_plans_made_of_the_questions_words(question):
    grammar = plans.event_grammar(question)
    for reading in grammar.get("anyOf", [grammar]):
        value = first_valid(reading)
        jsonschema.validate(value, grammar)
        plan = plans.EventPlan(**value)
        assert plan.trim == "none" or plan.trim in question
        assert plan.conjunction == "none" or {"after": "after", "while": "when"}[plan.conjunction] in question
        assert all(word in question for event in plan.events for word in event.split())
