import json

import pytest

from reelqa import Library
from reelqa.errors import ModelError
from tests.scripted_models import ScriptedChat, colour_models, see_colours


def planner(grounding):
    """Plans to verify events that name a colour, and to do nothing about others."""

    def script(prompt):
        if prompt.schema and "localize" in prompt.schema.get("properties", {}):
            return json.dumps(grounding(prompt.parts[-1]))
        return see_colours(prompt)

    return ScriptedChat(script)


def ask(path, question, options=(), **settings):
    model = planner(lambda event: {"localize": None, "verify_action": "wall" in event})
    return Library(path, agent="morevqa", **{**colour_models(), "model": model, **settings}).ask(
        question, options
    )


def calls(answer, tool):
    return [call for step in answer.trace for call in step.calls if call.tool == tool]


@pytest.mark.parametrize(("word", "span"), [("after", (16, 24)), ("before", (0, 8)), ("while", (8, 16))])
def test_the_conjunction_moves_the_frames(colours, word, span):
    answer = ask(colours, f"What is shown {word} the green wall?", morevqa={"shortlist": 0})
    assert [step.stage for step in answer.trace] == ["parse", "ground", "reason", "predict"]
    assert answer.grounded
    assert (answer.evidence[0].start_s, answer.evidence[0].end_s) == span


def test_a_named_part_keeps_its_share(colours):
    answer = ask(colours, "Why is the blue wall there at the end?", morevqa={"keep_share": 0.25})
    assert (answer.evidence[0].start_s, answer.evidence[0].end_s) == (18, 24)


def test_when_nothing_is_found_the_frames_stay_and_the_answer_is_a_guess(colours):
    answer = ask(colours, "Why is the yellow wall there?", ["paint", "light"])
    assert (answer.grounded, answer.evidence, answer.choice) == (False, [], 0)
    assert calls(answer, "vqa")[0].result == ["It is red.", "It is green.", "It is blue."]


def test_boxes_reach_the_evidence(colours):
    model = planner(lambda event: {"localize": "red wall", "verify_action": False})
    evidence = ask(colours, "Where is the red wall?", model=model).evidence[0]
    assert [box.frame_index for box in evidence.boxes] == evidence.frame_indices != []


def test_no_model_is_asked_where_the_grammar_leaves_one_plan(colours):
    model = ScriptedChat(see_colours)
    answer = ask(colours, "Why is the wall red?", model=model)
    assert calls(answer, "plan")[0].result["qa_type"] == "why"
    assert not any("qa_type" in json.dumps(prompt.schema) for prompt in model.prompts)


def test_ablations(colours):
    answer = ask(colours, "Why is the red wall there?", morevqa={"grounding": False, "reasoning": False})
    [question] = calls(answer, "vqa")
    assert (question.arguments["question"], question.result) == (
        "Why is the red wall there",
        ["It is green."],
    )
    assert len(calls(ask(colours, "Why so?", context_frames=5), "caption")[0].result) == 5


def test_an_invalid_plan_is_an_error(colours):
    with pytest.raises(ModelError, match="plan is not valid"):
        ask(colours, "What happens at the end?", model=ScriptedChat(lambda prompt: '{"trim": "sideways"}'))
