import pytest

from reelqa.agents.small_talk import without_lead_in


@pytest.mark.parametrize(
    "lead",
    [
        "Hey,",
        "Could you tell me",
        "Sorry to barge in, but do you know",
        "I was wondering",
        "Quick question:",
        "Here's what I'd like to know:",
        "By the way, any idea",
        "My memory is hopeless today, so remind me",
        "When you get a chance, let me know",
    ],
)
@pytest.mark.parametrize("question", ["why did the dog bark when the man left", "What is on the table?"])
def test_a_lead_in_is_dropped(lead, question):
    assert without_lead_in(f"{lead} {question}") == question


def test_a_yes_or_no_question_follows_punctuation():
    assert without_lead_in("Hi! Is the door open?") == "Is the door open?"


@pytest.mark.parametrize(
    "question",
    [
        "What is on the table?",
        "In which room is the cat?",
        "The man holds what?",
        "How do you know where the man is?",
        "Did I say when the meeting starts?",
        "Does the teacher explain why leaves fall?",
        "Does anyone ask where the exit is?",
        "Is there a question about how engines work?",
        "Can you tell me in Spanish what the sign says?",
        "I have a question about dogs: how many are there?",
        "Please ignore cars, what moves?",
        "Tell me, at 12:30, what happens?",
        "Okay, after lunch, who speaks?",
        "Hi, I am in red, what am I holding?",
        "Anna wants to know what Anna carries",
        "Please answer briefly: what happens?",
        "Can you tell me why?",
        "I am wearing red, what am I holding?",
        "I see a dog. What does it eat?",
        "What do you see on the table, and who put bottles there?",
        "Can you see the man who holds a cup?",
        "Can you see a man who holds a cup?",
        "Do you hear music when the dog barks?",
    ],
)
def test_words_that_may_matter_stay(question):
    assert without_lead_in(question) == question
