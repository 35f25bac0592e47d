"""Sentences to speak or draw, and facts to hide among them, each with a question in other words."""

import random

from reelqa.tools import best_passages

FACTS = [
    ("The spare key is under the blue flower pot.", "Where can I find the extra key?"),
    ("Our next meeting will be held in Chicago.", "Which city hosts the following meeting?"),
    ("The bridge was closed because of heavy snow.", "Why did they shut the bridge?"),
    ("Margaret is allergic to peanuts and fish.", "What food must Margaret avoid?"),
    ("The battery lasts about eleven hours.", "How long before it needs charging?"),
    ("Bake the bread for forty minutes.", "How long does the loaf stay in the oven?"),
    ("The museum opens at nine on Sundays.", "What are the weekend hours of the museum?"),
    ("A broken pump caused the flood in the basement.", "Why was the cellar full of water?"),
    ("The winner receives a golden watch.", "What is the prize?"),
    ("Elephants can smell water from miles away.", "Which animal has a good nose?"),
    ("The last train leaves from platform seven.", "Where do I catch the final train?"),
    ("Sales in Germany doubled during the summer.", "In which country did revenue grow?"),
    ("The doctor told him to stop drinking coffee.", "What medical advice was he given?"),
    ("My grandmother taught me to play the piano.", "Who gave the music lessons?"),
    ("The final exam covers the first six chapters.", "What will be on the test?"),
    ("Visitors must park behind the library.", "Where should guests leave their cars?"),
    ("The company was founded by two sisters.", "Who started the business?"),
    ("Tomatoes need plenty of sun and little wind.", "What conditions suit tomato plants?"),
    ("The password changes every Monday morning.", "How often is the password reset?"),
    ("The thief escaped through the kitchen window.", "How did the burglar get away?"),
]
# The filler shares words and topics with the facts, so that matching one word is not enough.
_WHO = "The manager|Our teacher|The doctor|My brother|The company|A visitor|The driver|Her neighbor|The team"
_DID = "talked about|asked about|wrote a report on|forgot about|took a picture of|complained about|looked at"
_WHAT = (
    "the old bridge|the train station|the summer budget|the kitchen table|the new battery|the water supply|"
    "the flower garden|the city library|the music school|the coffee machine|the sales plan|the museum shop"
)
_WHEN = "last week|on Monday|before the meeting|after lunch|this morning|for an hour|during the storm|again"


def filler(chance: random.Random) -> str:
    return " ".join(chance.choice(part.split("|")) for part in (_WHO, _DID, _WHAT, _WHEN)) + "."


def found_in_top_five(kit, passages, hidden) -> int:
    """`hidden` pairs each question with the span of its fact. A hit lies mostly inside that span."""
    return sum(
        any(
            min(end, hit.span[1]) - max(start, hit.span[0]) > (hit.span[1] - hit.span[0]) / 2
            for hit, _ in best_passages(kit, question, passages, 5)
        )
        for question, (start, end) in hidden
    )
