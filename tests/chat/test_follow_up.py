from datetime import UTC, datetime

import pytest

from reelqa.answer import Answer, Evidence
from reelqa.chat import Turn
from reelqa.chat.follow_up import read
from reelqa.errors import UsageError

SPAN = (20.0, 25.0)


def turn(question="What does the man carry?", answer="A box.", span=SPAN, grounded=True):
    evidence = [Evidence(video="a.mp4", start_s=span[0], end_s=span[1])]
    said = Answer(question=question, answer=answer, grounded=grounded, evidence=evidence)
    return Turn(typed=question, at=datetime.now(UTC), span=span if grounded else None, answer=said)


def reading(typed, last=None, video=None):
    found = read(typed, video, last, lambda _: 4000.0)
    return found.question, found.within


@pytest.mark.parametrize(
    ("typed", "question", "within"),
    [
        ("what happens at 12:30?", "What happens?", (747.5, 752.5)),
        ("Between 1:00 and 2:00", "What happens?", (60, 120)),
        ("who talks from 2:00 to 1:00", "Who talks?", (60, 120)),
        ("1:00-1:30 who is there?", "Who is there?", (60, 90)),
        ("At 1:02:03, what is on the table?", "What is on the table?", (3720.5, 3725.5)),
        ("who is there between 10 and 20 seconds?", "Who is there?", (10, 20)),
        ("who is there between 1 and 2 minutes?", "Who is there?", (60, 120)),
        ("what is shown at 1 min 30 s", "What is shown?", (87.5, 92.5)),
        ("what is shown around minute 3", "What is shown?", (177.5, 182.5)),
        ("who leaves in the last minute of the video?", "Who leaves?", (3940, 4000)),
        ("who leaves in the first 10 seconds", "Who leaves?", (0, 10)),
        ("what happens after 1:00?", "What happens?", (60, 70)),
        ("does anyone leave after 1:00?", "Does anyone leave?", (60, 4000)),
        ("0:01", "What happens?", (0, 3.5)),
    ],
)
def test_times(typed, question, within):
    assert reading(typed, video="a.mp4") == (question, within)


@pytest.mark.parametrize(
    ("typed", "last", "question", "within"),
    [
        ("why?", turn(), "Why does the man carry a box?", SPAN),
        ("How come", turn("What colour is the car?", "Red."), "Why is the car red?", SPAN),
        ("why?", turn("When does the dog bark?", "At 00:20."), "Why does the dog bark?", SPAN),
        ("why not?", turn("Is the dog wet?", "No."), "Why isn't the dog wet?", SPAN),
        ("why did he do that", turn(answer="He drops a box."), "Why is it that he drops a box?", SPAN),
        ("what happened after that?", turn(), "What happened?", (25, 35)),
        ("and then?", turn(), "What happens?", (25, 35)),
        ("What does he do next?", turn(), "What does the man do?", (25, 35)),
        ("does a dog appear later?", turn(), "Does a dog appear?", (25, 4000)),
        ("and before that?", turn(), "What happens?", (10, 20)),
        ("who else is there at that point?", turn(), "Who else is there?", SPAN),
        ("what colour was it?", turn(), "What colour was the box?", SPAN),
        ("are they wet?", turn("How many dogs are on the rug?", "3"), "Are the dogs wet?", SPAN),
        ("What is on his head?", turn(), "What is on the man's head?", SPAN),
        ("Where does the woman put it?", turn(), "Where does the woman put the box?", SPAN),
        ("when does he leave?", turn(), "When does the man leave?", None),
        ("what about the woman?", turn(), "What does the woman carry?", None),
        ("and at 0:50?", turn(), "What does the man carry?", (47.5, 52.5)),
        ("what colour was it?", turn(grounded=False), "What colour was the box?", None),
    ],
)
def test_follow_ups(typed, last, question, within):
    assert reading(typed, last) == (question, within)
    assert read(typed, None, last, lambda _: 4000.0).video == "a.mp4"


@pytest.mark.parametrize(
    "typed",
    [
        "Is it raining?",
        "What does the boy do after he falls?",
        "Why does the dog wag its tail?",
        "Who raises his hand?",
        "What is next to the door?",
        "What happens after that man leaves?",
        "Who arrives at 3:30 pm?",
        "Does the sign say 12:30?",
        "Does the cat come before or after?",
        "Are there between 2 and 5 people?",
    ],
)
def test_a_whole_question_is_left_alone(typed):
    assert reading(typed, turn()) == (typed, None)


def test_choosing_another_video_drops_the_last_answer():
    assert reading("what colour is it?", turn(), "b.mp4") == ("what colour is it?", None)


@pytest.mark.parametrize(
    ("typed", "last", "video", "words"),
    [
        ("why?", None, "a.mp4", "no earlier answer"),
        ("what happens after that?", None, "a.mp4", "no earlier answer"),
        ("what happens at 0:10?", None, None, "Choose the video"),
        ("what happens at 2:00:00?", None, "a.mp4", "00:00 to 1:06:40"),
        ("what next?", turn(span=(3990, 4000)), None, "nothing after"),
        ("what next?", turn(grounded=False), None, "no moment"),
    ],
)
def test_what_cannot_be_resolved_is_not_guessed(typed, last, video, words):
    with pytest.raises(UsageError, match=words):
        reading(typed, last, video)


@pytest.mark.parametrize("typed", ["Where is this?", "who is that"])
def test_an_opening_question_may_point_at_the_video(typed):
    assert read(typed, "a.mp4", None, lambda _: 60.0).question == typed
