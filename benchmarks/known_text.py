"""Sentences to speak or draw, and facts to hide among them, each with a question in other words."""

import random

from reelqa.tools import best_passages

_TUNED_ON = [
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
# Written before the matching was tuned on the list above, and not used to tune it.
_HELD_OUT = [
    ("The ferry was cancelled due to strong winds.", "Why did the boat not sail?"),
    ("Our new office is on the fourteenth floor.", "Where is the new office?"),
    ("Daniel scored the only goal of the match.", "Who scored in the game?"),
    ("The concert tickets cost thirty dollars each.", "What is the price of admission to the concert?"),
    ("Water the roses twice a week in July.", "How often should the roses be watered?"),
    ("The teacher was born in a village near Dublin.", "Where does the teacher come from?"),
    ("A squirrel chewed through the power cable.", "What caused the electricity outage?"),
    ("The report is due on the third of March.", "When is the deadline for the report?"),
    ("Penguins keep their eggs warm on their feet.", "How do the birds protect their eggs?"),
    ("The manager resigned after twenty years.", "How long did the boss work before quitting?"),
    ("Add a spoon of honey to sweeten the sauce.", "What makes the sauce sweet?"),
    ("The driver lost his wallet at the airport.", "What went missing at the airport?"),
    ("The roof will be repaired in October.", "When will they fix the roof?"),
    ("Helmets are required inside the factory.", "What safety gear must workers wear?"),
    ("My brother collects old postage stamps.", "What is the brother's hobby?"),
    ("The castle was destroyed by a fire.", "What happened to the castle?"),
    ("Students get a discount of fifteen percent.", "Who pays less?"),
    ("The coffee machine leaks when it is too full.", "What is wrong with the coffee maker?"),
    ("The wedding took place on a beach in Mexico.", "Where did they get married?"),
    ("The team travels to away games by bus.", "How do the players get to their matches?"),
]
FACTS = _TUNED_ON + _HELD_OUT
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


def found_in_top_five(library, passages, hidden) -> dict:
    """`hidden` pairs each question with the span of its fact. A hit lies mostly inside that span."""
    kit, held_out = library.kit(), {question for _, question in _HELD_OUT}
    rankings = {
        "best_passages": lambda question: [hit.span for hit, _ in best_passages(kit, question, passages, 5)],
        "search": lambda question: [(hit.start_s, hit.end_s) for hit in library.search(question, 5)],
    }
    figures = {"facts": len(hidden), "held_out": sum(question in held_out for question, _ in hidden)}
    for name, ranking in rankings.items():
        found = {
            question
            for question, (start, end) in hidden
            if any(min(end, b) - max(start, a) > (b - a) / 2 for a, b in ranking(question))
        }
        figures[name] = {"in_top_5": len(found), "of_them_held_out": len(found & held_out)}
    return figures
