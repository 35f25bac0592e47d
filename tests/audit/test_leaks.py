"""Nothing that a probe hides reaches a model, though memory holds all of it."""

import re

import av
import numpy as np
import pytest

from reelqa import Engine, tools
from reelqa.audit.sights import Sight, probed_view, seen_as
from reelqa.evals.items import Item
from reelqa.models.protocols import SAMPLE_RATE, Prompt
from tests.scripted_models import colour_models, colour_of, colours_in
from tests.synthetic import scenes, write_video

HIDDEN, NAME = (4, 8), "hushhush"
ORIGINALS = {name: Item(name, name, "", "open") for name in (NAME, "other")}
SECRETS = {"picture": "blue", "screen text": "cyan", "speech": "2000", "time": r"00:0[4-7]"}
# A different question each time, so that no prompt with a leak in it is answered from memory, unseen.
QUESTIONS = ["What is said {}?", "What is written {}?", "What colour is the wall {}?"]


def write_film(path, middle, word, pitch):
    pictures = scenes(("red", 4), (middle, 4), ("green", 4), fps=2, size=(160, 90))
    for picture in pictures[8:16]:
        picture.paste(word, (10, 10, 70, 24))
    times = np.arange(12 * SAMPLE_RATE) / SAMPLE_RATE
    pitches = np.select([abs(times - 2) < 1, abs(times - 6) < 1.9, abs(times - 10) < 1], [500, pitch, 800])
    sound = (0.5 * np.sin(2 * np.pi * pitches * times)).astype(np.float32)

    def add_sound(output, _):
        stream = output.add_stream("pcm_f32le", SAMPLE_RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(sound[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        output.mux(stream.encode(frame))

    return write_video(path, pictures, fps=2, prepare=add_sound)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """An engine whose memory holds the whole film, and a function that shows it under a sight."""
    folder = tmp_path_factory.mktemp("film")
    engine = Engine(home=folder / "home", **colour_models())
    paths = {
        NAME: write_film(folder / f"{NAME}.mov", "blue", "cyan", 2000),
        "other": write_film(folder / "other.mov", "yellow", "magenta", 1000),
    }

    def view(sight):
        return probed_view(
            lambda item: engine.open(paths[item.id]), ORIGINALS, seen_as(ORIGINALS[NAME], sight)
        )

    return engine, view, shown(engine, view(Sight()), "at all")


def shown(engine, view, tag):
    """All that the agents, and a stage that tries every tool, put before the model."""
    model, kit = engine.models.vlm, engine.kit(view)
    model.prompts.clear()
    found = [*tools.caption(kit, view.samples), *tools.read_text(kit, view.samples)]
    found += [passage.text for passage in (*tools.transcribe(kit), *tools.screen_text(kit))]
    best = [hit.frame for hit in tools.retrieve(kit, "blue", 1)]
    kit.look([Prompt((*kit.show_timed(best), f"{tag} {' '.join(found)}"))])
    for agent in ("witness", "direct", "jcef", "morevqa"):
        for question in QUESTIONS[: 3 if agent == "witness" else 1]:
            engine.answer(view, question.format(tag), ("one", "two"), agent)
    parts = [part for prompt in model.prompts for part in prompt.parts]
    return " ".join(part if isinstance(part, str) else colour_of(part.load()) for part in parts)


def secrets_in(text):
    return {name for name, pattern in SECRETS.items() if re.search(pattern, text)}


def test_the_whole_video_shows_every_secret_but_never_its_name(film):
    assert secrets_in(film[2]) == set(SECRETS) and NAME not in film[2]


@pytest.mark.parametrize(
    ("tag", "sight", "visible", "allowed"),
    [
        ("here", Sight(without=[HIDDEN]), {"red", "green", "500", "800"}, set()),
        ("there", Sight(only=[(8, 12)]), {"green", "800"}, set()),
        ("today", Sight(only=[]), set(), set()),
        ("again", Sight(footage_of="other"), {"red", "yellow", "green", "500", "800"}, {"time"}),
    ],
)
def test_what_is_hidden_stays_hidden(film, tag, sight, visible, allowed):
    engine, view, _ = film
    text = shown(engine, view(sight), tag)
    assert secrets_in(text) == allowed and NAME not in text
    assert {*colours_in(text), *re.findall(r"\b[58]00\b", text)} == visible


def test_a_shuffle_leaves_no_way_back_to_the_true_order(film):
    engine, view, _ = film
    whole, mixed = view(Sight()), view(Sight(shuffle_seed=0))
    kit, colours = engine.kit(mixed), [colour_of(mixed.image(frame)) for frame in mixed.samples]
    assert mixed.samples == whole.samples  # so times and frame numbers say nothing
    assert colours != [colour_of(whole.image(frame)) for frame in whole.samples]
    assert colours_in(" ".join(tools.caption(kit, mixed.samples))) == colours
    assert ["cyan" in text for text in tools.read_text(kit, mixed.samples)] == [c == "blue" for c in colours]
    assert {colour_of(mixed.image(p.frame)) for p in tools.screen_text(kit)} == {"blue"}
    assert colour_of(mixed.image(tools.retrieve(kit, "blue", 1)[0].frame)) == "blue"
    assert "speech" not in secrets_in(shown(engine, mixed, "now"))
