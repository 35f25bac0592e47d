"""Plans from any question and any reply are valid values or clear errors."""

import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelqa import Engine
from reelqa.agents import plans, wording
from reelqa.models import replies
from reelqa.video.view import View
from tests.scripted_models import colour_models, first_valid

PHRASES = [
    "when does",
    "how many times",
    "before or after",
    "which comes first",
    "after",
    "while",
    "at the end",
]
PHRASES += ["in the middle", "the red wall", "or", "say", ",", "?", '"', "{{ x }}", "\\", "\n"]
questions = (
    st.lists(st.sampled_from(PHRASES) | st.text(max_size=8), min_size=1, max_size=8)
    .map(" ".join)
    .filter(lambda text: any(map(str.isalnum, text)))
)
event_plans = st.builds(plans.EventPlan, events=st.lists(st.text(), max_size=2), question=st.text())
prose = st.text(st.characters(codec="ascii", categories=["L", "Zs"]), max_size=30)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)
SCHEMA = plans.EventPlan.model_json_schema()


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    return Engine(**colour_models(), home=tmp_path_factory.mktemp("home"), effort="low")


@given(questions)
def test_any_question_has_a_grammar_of_valid_plans(question):
    grammar = plans.event_grammar(question)
    for reading in grammar.get("anyOf", [grammar]):
        plan = plans.EventPlan(**first_valid(reading))
        assert len(plan.events) == 1 + (plan.conjunction != "none")
        for event in plan.events:
            plans.GroundingPlan(**first_valid(plans.grounding_grammar(event)))


@pytest.mark.parametrize("agent", ["witness", "morevqa"])
@given(question=questions)
def test_any_question_is_parsed_and_cited_within_the_video(engine, agent, question):
    answer = engine.answer(
        View.of_captions("clip", ["A red wall."] * 3 + ["A door."] * 3), question, agent=agent
    )
    assert answer.trace[0].stage == "parse"
    assert all(0 <= item.start_s <= item.end_s <= 6 for item in answer.evidence)


@given(event_plans, prose, prose, st.sampled_from(["{}", "```json\n{}\n```"]), st.none() | st.just(2))
def test_a_plan_is_read_from_the_prose_around_it(plan, before, after, fence, indent):
    reply = f"{before}\n{fence.format(plan.model_dump_json(indent=indent))}\n{after}"
    assert plans.EventPlan(**replies.read_json(reply, SCHEMA, cut=False)) == plan


@given(event_plans, st.data())
def test_a_plan_that_is_cut_short_is_never_read(plan, data):
    text = plan.model_dump_json()
    with pytest.raises(replies.Unreadable):
        replies.read_json(text[: data.draw(st.integers(0, len(text) - 1))], SCHEMA, cut=True)


@given(event_plans, st.sampled_from([*plans.EventPlan.model_fields, "code"]), json_values)
def test_a_plan_with_one_field_changed_is_read_only_if_it_is_valid(plan, name, value):
    changed = plan.model_dump() | {name: value}
    if jsonschema.Draft202012Validator(SCHEMA).is_valid(changed):
        assert (
            plans.EventPlan(**replies.read_json(json.dumps(changed), SCHEMA, cut=False)).model_dump()
            == changed
        )
    else:
        with pytest.raises(replies.Unreadable):
            replies.read_json(json.dumps(changed), SCHEMA, cut=False)


@given(
    st.sampled_from(["beginning", "middle", "end"]),
    st.floats(0, 1e5),
    st.floats(0.1, 1e5),
    st.floats(0.01, 1),
)
def test_a_named_part_is_its_share_of_the_video(part, start, length, share):
    first, last = wording.part_span(part, (start, start + length), share)
    assert start - 1e-6 <= first < last <= start + length + 1e-6
    assert last - first == pytest.approx(share * length, abs=1e-6)
