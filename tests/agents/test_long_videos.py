"""What the default agent spends on an hour."""

import json
import zlib

import pytest
from PIL import ImageDraw

from reelqa import Library
from tests.scripted_models import COLOURS, colour_models, first_valid
from tests.scripted_server import ScriptedServer, completion
from tests.synthetic import scenes, write_video


@pytest.fixture(scope="module")
def hour(tmp_path_factory):
    """Each 20 s has another colour, and each 5 minutes favour two of them."""
    names = list(COLOURS)
    colours = [names[(number // 15 + number % 2) % 4] for number in range(180)]
    path = tmp_path_factory.mktemp("hour") / "hour.mp4"
    return write_video(path, scenes(*[(colour, 20) for colour in colours], fps=1), fps=1)


def awkward(request):
    """Never satisfied, and always for another search, which is the dearest step."""
    if request.body.get("tools"):
        return completion(call=("search", {"phrase": "yellow"}))
    if form := request.body.get("response_format", {}).get("json_schema", {}).get("schema"):
        return json.dumps(first_valid(form))
    if "letter" in request.text:
        return "B" if "The moment" in request.text else "A"
    if "Describe what" in request.text:
        return f"Scene {zlib.crc32(str(request.body).encode())}."
    return "No"


FIVE = [f"a {colour} wall" for colour in COLOURS]
QUESTIONS = [
    ("What is on the green wall?", ()),
    ("What is on the green wall?", FIVE),
    ("What is shown after the blue wall?", FIVE),
    ("When does the green wall appear?", ()),
    ("How many times is the green wall shown?", ()),
    ("How many times is the green wall shown?", ["one", "two"]),
    ("How many green boxes are there?", ()),
    ("Does the blue wall appear before or after the red wall?", ()),
    ("Does the blue wall appear before or after the red wall?", ["yes", "no"]),
    ("Which comes first?", [f"the red wall, take {number}" for number in range(4)]),
    ("Which comes first?", [f"the red wall, take {number}" for number in range(26)]),
    ("What is written on the green wall?", ()),
    ("What is said about the green wall?", FIVE),
    ("Summarise the video.", ()),
    ("What is the main goal?", FIVE),
    ("What is the order of the steps?", FIVE),
]


def test_no_kind_of_question_sends_a_server_more_than_64_images(hour):
    models = {role: model for role, model in colour_models().items() if role != "model"}
    sent = {}
    with ScriptedServer(awkward) as server:
        for number, (question, options) in enumerate([*QUESTIONS, ("Describe the video.", ())]):
            # A new model name each time, so that no reply is remembered.
            library = Library(hour, model=f"openai:m{number}", base_url=server.url, **models)
            server.requests.clear()
            library.ask(question, options, agent="describe" if number == len(QUESTIONS) else None)
            sent[question, len(options)] = sum(len(request.images) for request in server.requests)
    assert {kind: images for kind, images in sent.items() if not 0 < images <= 64} == {}


def test_a_whole_video_question_is_answered_from_summaries_that_describe_shares(tmp_path):
    pictures = scenes(("red", 300), ("green", 4), ("blue", 200), fps=2)
    library = Library(write_video(tmp_path / "a.mp4", pictures, fps=2), **colour_models())
    answer = library.ask("Summarise the video.")
    assert answer.grounded and answer.answer.splitlines() == [
        "From 00:00 to 05:00: It is red.",
        "From 05:00 to 05:04: It is green.",
        "From 05:04 to 08:24: It is blue.",
    ]
    assert [(item.start_s, item.end_s) for item in answer.evidence] == [(0, 300), (300, 304), (304, 504)]
    assert library.describe().usage.model_calls == 0
    assert library.ask("Summarise what happens at the end.").answer.startswith("From 04:12 to 05:00")
    library.ask("What is the main goal?", ["red", "white"])
    asked = [prompt.parts[-1] for prompt in library.engine.models.vlm.prompts if "A. " in prompt.parts[-1]]
    assert asked and all("From 05:00 to 05:04: It is green." in text for text in asked)


def moving(seconds, sign_s=()):
    """Red footage that never holds still, with what `ColourReader` reads as "cyan" in some green seconds."""
    pictures = scenes(("red", seconds), fps=1)
    for second, picture in enumerate(pictures):
        if second in sign_s:
            picture.paste("lime", (0, 0, *picture.size))
            ImageDraw.Draw(picture).rectangle((10, 10, 30, 20), "cyan")
        ImageDraw.Draw(picture).rectangle((7 * second % 56, 40, 7 * second % 56 + 8, 48), "black")
    return pictures


@pytest.mark.parametrize("seconds", [150, 600])
def test_declining_does_not_read_footage_that_shows_no_text(tmp_path, seconds):
    library = Library(write_video(tmp_path / "a.mp4", moving(seconds), fps=1), **colour_models())
    answer = library.ask("Who owns the yellow dog?")
    assert answer.status == "not_found" and "frames, speech, text" in answer.answer
    assert len(library.engine.models.text_reader.sizes) <= seconds / 10  # reading it all takes one in 5 s


def test_text_in_long_footage_is_read_where_the_question_points(tmp_path):
    path = write_video(tmp_path / "a.mp4", moving(600, range(400, 404)), fps=1)
    library = Library(path, **colour_models())
    assert library.ask("What is written on the green van?").answer == '"cyan" (at 06:40)'
    assert len(library.engine.models.text_reader.sizes) <= 600 / 10
