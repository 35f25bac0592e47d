import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelqa.models.replies import (
    Unreadable,
    is_refusal,
    read_choice,
    read_json,
    repeats_endlessly,
    without_thinking,
)

LETTERS = tuple("ABCDE")
YES_NO = ("Yes", "No")
COUNT = {"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]}


@pytest.mark.parametrize(
    "text",
    [
        "C",
        " c.",
        "**C**",
        "(C) A man leaves",
        "C. A man leaves.",
        "Based on the clip, it is (C)",
        "A man leaves, so the answer is C.",
        "Answer: C",
        "**Answer:** C",
        '{"answer": "C"}',
        "I think option C fits best.",
        "It is not (A). It is (C).",
        "(A) is wrong, and (C) is right.",
        "A. runs: no\nB. sits: no\nC. leaves: yes\nThe correct answer is C",
        "He does not sit.\n\nC",
        r"$\boxed{C}$",
    ],
)
def test_reads_a_letter_out_of_prose(text):
    assert read_choice(text, LETTERS) == "C"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "A man leaves",
        "The answer is a man who leaves",
        "Answer: A man leaves",
        "A or B",
        "The answer is (B) or (C).",
        "Either (A) or (B)",
        "It is not (A).",
        "Option B is incorrect.",
        "I cannot tell whether the answer is B.",
        "He takes vitamin C.",
        "E-mail is open on the screen",
        "E.g. a dog",
        "A. runs\nB. sits",
        "F",
    ],
)
def test_never_guesses_a_letter(text):
    with pytest.raises(Unreadable):
        read_choice(text, LETTERS)


@pytest.mark.parametrize(
    ("text", "choice"),
    [("yes", "Yes"), ("Yes, there is no doubt.", "Yes"), ("No, he sits.", "No"), ("The answer is no.", "No")],
)
def test_reads_yes_or_no(text, choice):
    assert read_choice(text, YES_NO) == choice


@pytest.mark.parametrize("text", ["No one can tell.", "Yes and no.", "Yes/No", "Not sure", "Yesterday"])
def test_never_guesses_yes_or_no(text):
    with pytest.raises(Unreadable):
        read_choice(text, YES_NO)


def test_a_cut_reply_counts_only_if_it_opens_with_its_answer():
    assert read_choice("C. The man walks to the", LETTERS, cut=True) == "C"
    assert read_json('{"n": 1} This is because', COUNT, cut=True) == {"n": 1}
    with pytest.raises(Unreadable):
        read_choice("Let me start with (A), which", LETTERS, cut=True)
    with pytest.raises(Unreadable):
        read_json('A first draft is {"n": 1} but', COUNT, cut=True)


@pytest.mark.parametrize(
    "text",
    ['{"n": oops, "inner": {"n": 1}}', '{"all": [{"n": 1}, ', '{"n": 1} or {"n": 2}', '{"n": NaN}', "{}", ""],
)
def test_refuses_broken_ambiguous_or_invalid_json(text):
    with pytest.raises(Unreadable):
        read_json(text, COUNT)


@given(
    st.dictionaries(st.text(), st.text() | st.lists(st.integers()), max_size=4),
    st.sampled_from(["%s", "```json\n%s\n```", 'At frame [3] I "saw":\n%s\nDone.']),
)
def test_any_object_survives_prose_around_it(value, wrapping):
    assert read_json(wrapping % json.dumps(value), {"type": "object"}) == value


def test_repetition_is_told_from_a_long_reply():
    assert repeats_endlessly("The clip shows " + "a man and " * 40 + "a dog.")
    assert repeats_endlessly("!" * 500)
    assert not repeats_endlessly("He says no, no, no, no, no, no.")
    assert not repeats_endlessly("\n".join(f"{second} s: a man walks" for second in range(100)))


def test_thinking_is_dropped():
    assert without_thinking("<think>maybe (A)</think>\nB") == "B"
    assert without_thinking("<think>maybe (A)") == ""


def test_not_seeing_is_no_refusal():
    assert is_refusal("I'm sorry, but I can't help with that.")
    assert not is_refusal("I can't see a dog in these frames.")
