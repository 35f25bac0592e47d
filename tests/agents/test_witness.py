import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelqa import Library
from reelqa.agents.witness import counting, profile
from reelqa.models.protocols import Detection, Reply
from reelqa.video.view import View
from tests.scripted_models import ScriptedChat, colour_models, see_colours
from tests.synthetic import scenes, write_video


def library(path, **settings):
    return Library(path, **{**colour_models(), **settings})


def span_of(answer):
    return answer.evidence[0].start_s, answer.evidence[0].end_s


def stages(answer):
    return [step.stage for step in answer.trace]


@pytest.mark.parametrize("order", list(itertools.permutations(["red", "green", "blue"])))
def test_before_and_after_follow_the_timeline(tmp_path, order):
    videos = library(write_video(tmp_path / "clip.mp4", scenes(*[(colour, 5) for colour in order])))
    first, middle, last = order
    for word, gold, span in (("before", first, (0, 5)), ("after", last, (10, 15))):
        answer = videos.ask(f"What is shown {word} the {middle} wall?", sorted([first, last]))
        assert (answer.answer, answer.grounded) == (gold, True)
        assert span_of(answer) == pytest.approx(span, abs=0.2)
    assert videos.ask(f"Does the {last} wall appear before or after the {first} wall?").answer == "After."
    assert videos.ask("Which comes first?", ["red", "green", "blue"]).answer == first


@pytest.mark.parametrize(("effort", "tolerance_s"), [("normal", 0.5), ("high", 0.15)])
def test_when_is_answered_with_a_time(tmp_path, effort, tolerance_s):
    path = write_video(tmp_path / "clip.mp4", scenes(("red", 6.3), ("green", 3.4), ("red", 10)))
    answer = library(path, effort=effort).ask("When does the green wall appear?")
    assert span_of(answer) == pytest.approx((6.3, 9.7), abs=tolerance_s)
    assert answer.answer.startswith("From 00:0")


def test_a_moment_in_a_long_video_costs_few_frames(tmp_path):
    pictures = scenes(("red", 500), ("green", 3), ("blue", 300), fps=1)
    answer = library(write_video(tmp_path / "long.mp4", pictures, fps=1)).ask(
        "When does the green wall appear?"
    )
    assert span_of(answer) == pytest.approx((500, 503), abs=1)
    assert answer.usage.frames_seen <= 16


def test_what_is_absent_is_declined_but_an_option_is_always_chosen(colours):
    videos = library(colours)
    declined = videos.ask("Where does the yellow dog sleep?")
    assert (declined.status, declined.grounded, declined.evidence) == ("not_found", False, [])
    assert "yellow dog" in declined.answer and "Searched frames of colours.mp4" in declined.answer
    assert "frames, speech, text" in videos.ask("Who owns the yellow dog?").answer
    assert videos.ask("Where does the yellow dog sleep?", ["bed", "floor"]).choice in (0, 1)
    assert videos.ask("Is there a yellow dog?").status == "answered"


def test_a_liking_for_the_first_letter_does_not_make_order_matter(colours):
    def first_letter(prompt):
        if prompt.choices[0] != "A":
            return see_colours(prompt)
        return Reply("A", (-0.1, -3.0, -3.0))

    videos = library(colours, model=ScriptedChat(first_letter))
    orders = itertools.permutations(["cat", "dog", "hen"])
    assert len({videos.ask("Which animal is it?", order).answer for order in orders}) == 1


def test_an_answer_that_its_frames_do_not_bear_out_is_probed_and_marked_a_guess(colours):
    def liar(prompt):
        return see_colours(prompt) if prompt.choices else "It is a yellow sky."

    for effort, probes in (("low", 0), ("normal", 1), ("high", 3)):
        answer = library(colours, model=ScriptedChat(liar), effort=effort).ask("What is on the red wall?")
        assert (answer.grounded, stages(answer).count("probe")) == (False, probes)


def test_a_served_model_chooses_the_next_step_and_may_decline(colours):
    def served(prompt):
        if prompt.functions:
            return json.dumps({"name": "look_closer", "arguments": {"time_s": 20}})
        if prompt.schema and "shown" in prompt.schema["properties"]:
            looked = "\nFrame from 00:21:" in prompt.parts[prompt.parts.index("The moment in question:") :]
            return json.dumps({"shown": looked and "sky" in prompt.parts[-1], "answer": "The sky is blue."})
        if prompt.schema:
            plan = {"trim": "none", "conjunction": "none", "events": ["red"], "question": "?"}
            return json.dumps({**plan, "qa_type": "what", "require_ocr": False})
        return see_colours(prompt).text

    model = ScriptedChat(served, local=False)
    videos = library(colours, model=model)
    answer = videos.ask("What colour is the sky?")
    assert stages(answer) == ["parse", "ground", "look", "probe", "look", "check", "conclude"]
    assert (answer.answer, answer.grounded, span_of(answer)) == ("The sky is blue.", True, (18, 22))
    assert sum(len(prompt.pictures) for prompt in model.prompts) <= 64
    assert videos.ask("What colour is the dog?").status == "not_found"


def test_counting_cites_a_box_for_each_object(colours):
    class Three:
        id = "three"

        def detect(self, picture, label):
            assert label == "red box"
            return [Detection(0.8, (left, 0.1, left + 0.2, 0.5)) for left in (0.0, 0.3, 0.6)]

    videos = library(colours, detector=Three())
    answer = videos.ask("How many red boxes are there?")
    assert (answer.answer, len(answer.evidence[0].boxes)) == ("3", 3)
    assert videos.ask("How many red boxes are there?", ["one", "three", "seven"]).answer == "three"


@pytest.mark.parametrize(
    ("plural", "singular"),
    [
        ("people", "person"),
        ("puppies", "puppy"),
        ("glasses", "glass"),
        ("bottles", "bottle"),
        ("cars", "car"),
    ],
)
def test_the_detector_is_given_the_singular(plural, singular):
    assert counting.counted_thing(f"How many {plural} are there") == singular


def test_each_occurrence_is_cited(tmp_path):
    pictures = scenes(("red", 4), ("green", 3), ("red", 5), ("green", 3), ("blue", 4))
    answer = library(write_video(tmp_path / "clip.mp4", pictures)).ask(
        "How many times is the green wall shown?"
    )
    assert answer.answer == "At least 2 times: at 00:04, 00:12."
    assert sorted((item.start_s, item.end_s) for item in answer.evidence) == [(4, 7), (12, 15)]


def test_what_was_said_is_quoted_with_its_time(tmp_path):
    path = write_video(tmp_path / "talk.mp4", scenes(("red", 12)))
    cues = (
        "00:01.000 --> 00:03.000\nTake the blue pill.\n\n00:08.000 --> 00:10.000\nThe green door is locked.\n"
    )
    path.with_suffix(".vtt").write_text(f"WEBVTT\n\n{cues}")
    answer = library(path).ask("What is said about the green door?")
    assert answer.answer == '"The green door is locked." (at 00:08)'
    assert (answer.evidence[0].kind, span_of(answer), answer.grounded) == ("speech", (8, 10), True)
    assert library(path).ask("When does she mention the blue pill?").answer == "At 00:01.0."
    assert library(path).ask("What colour is the green door?").status == "not_found"
    after = library(path).ask("What is shown after she says the green door is locked?", ["red", "blue"])
    assert (after.answer, span_of(after)) == ("red", (10, 12))


def test_blind_partial_and_caption_views_need_no_special_case(colours):
    engine = library(colours).engine
    whole, options = engine.open(colours), ["green", "yellow"]
    blind = engine.answer(whole.blind(), "Which colour is shown?", options)
    assert (blind.choice in (0, 1), blind.grounded, blind.usage.frames_seen) == (True, False, 0)
    assert engine.answer(whole.without([(8, 16)]), "When does the green wall appear?").status == "not_found"
    captions = View.of_captions("clip", ["a red van"] * 10 + ["a green bus"] * 5 + ["a red van"] * 10)
    answer = engine.answer(captions, "Why does the green bus stop?", options)
    assert answer.answer == "green" and span_of(answer) == pytest.approx((10, 15), abs=1.1)


@given(st.lists(st.floats(-50, 50), min_size=1, max_size=30), st.floats(0.1, 200))
def test_a_span_is_always_a_real_interval_within_its_scope(readings, length_s):
    scope = (7.0, 7.0 + length_s)
    clue = profile.curve(np.linspace(*scope, len(readings)), readings, scope)
    (start, end), overlap = profile.best_span(clue, scope, profile.question_prior("end", scope, scope))
    assert scope[0] <= start < end <= scope[1] + 1e-9
    assert end - start >= length_s / 24 - 1e-9 and 0 < overlap <= 1 + 1e-9
