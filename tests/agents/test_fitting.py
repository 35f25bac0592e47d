"""Prompts fit the context, and whatever is left out is said."""

import re

import pytest

from reelqa import Engine, Library
from reelqa.chat import Chats
from reelqa.errors import ModelError
from reelqa.models.context import Context
from reelqa.models.protocols import Prompt
from reelqa.progress import Notice
from reelqa.video.view import View
from tests.scripted_models import ScriptedChat, colour_models, see_colours
from tests.scripted_server import ScriptedServer
from tests.synthetic import scenes, write_video

OPTIONS = ["red", "green", "blue"]
HOUR = View.of_captions("hour", [f"Someone paints wall {n} {OPTIONS[n // 1200]}." for n in range(3600)])


def size_of(prompt):
    """By another rule than reelqa's: a token for each word, digit and mark."""
    texts = [prompt.system, *(part for part in prompt.parts if isinstance(part, str))]
    return len(re.findall(r"[A-Za-z]+|\S", " ".join(texts))) + 66 * len(prompt.pictures)


def holding(tokens, script=see_colours, local=True):
    def reply(prompt):
        if size_of(prompt) > tokens:
            raise ModelError("The context is full.")
        return script(prompt)

    return ScriptedChat(reply, local=local)


def fits_in(answer):
    return [call for step in answer.trace for call in step.calls if call.tool == "fit"]


@pytest.mark.parametrize("agent", ["jcef", "morevqa", "direct"])
def test_an_hour_of_captions_is_spread_over_the_context(agent):
    events, model = [], holding(8192)
    frames = None if agent == "jcef" else 1024
    engine = Engine(**colour_models() | {"model": model}, context_frames=frames, progress=events.append)
    answer = engine.answer(HOUR, "Which colour is the wall?", OPTIONS, agent)

    longest = max(model.prompts, key=size_of)
    walls = [int(n) for n in re.findall(r"paints wall (\d+)", " ".join(longest.parts))]
    assert size_of(longest) > 8192 / 2 and min(walls) < 30 and max(walls) > 3570
    [fit] = fits_in(answer)
    assert fit.result == len(set(walls)) < (frames or 3600)
    assert any(isinstance(event, Notice) and "8,192 tokens" in event.message for event in events)


def test_jcef_pays_for_no_more_captions_than_can_be_read(tmp_path):
    video = write_video(tmp_path / "long.mp4", scenes(("red", 300), fps=1), fps=1)
    videos = Library(video, **colour_models() | {"model": holding(1000)}, agent="jcef", context_tokens=1000)
    likely, answer = videos.estimate("Which colour?", OPTIONS), videos.ask("Which colour?", OPTIONS)
    assert answer.answer == "red" and fits_in(answer)
    assert 20 < answer.usage.frames_seen < 50 and likely.calls == answer.usage.model_calls


def test_what_fits_is_sent_whole_and_without_a_word(colours):
    events = []
    answer = Library(colours, **colour_models(), agent="jcef", progress=events.append).ask("Which colour?")
    assert answer.usage.frames_seen == 24 and not fits_in(answer)
    assert not [event for event in events if isinstance(event, Notice)]


def test_a_question_that_leaves_no_room_is_an_error_and_not_a_blind_guess():
    engine = Engine(**colour_models(), context_tokens=500)
    with pytest.raises(ModelError, match="no room for captions"):
        engine.answer(HOUR, "Which one? " * 300, OPTIONS, "jcef")
    assert engine.models.llm.prompts == []


def test_a_chat_leaves_out_its_oldest_turns(colours):
    def script(prompt):
        return "Why is it so?" if "New message:" in prompt.parts[-1] else see_colours(prompt)

    events, model = [], holding(1500, script, local=False)
    chats = Chats(Library(colours, **colour_models() | {"model": model}, agent="blind", context_tokens=1500))
    for name in ("Ann", "Bob", "Cy", "Di"):
        chats.ask("a", f"What does {name} paint on the {'big ' * 400}wall?")
    chats.ask("a", "why?", progress=events.append)
    [rewriting] = [prompt.parts[-1] for prompt in model.prompts if "New message:" in prompt.parts[-1]]
    assert re.findall(r"What does (\w+)", rewriting) == ["Cy", "Di"]
    assert Notice("Only the last 2 turns fit the LLM's context, and were read.") in events


def test_a_prompt_that_a_server_would_cut_is_not_sent(colours):
    with ScriptedServer(lambda request: "A") as server:
        engine = Engine(model="openai:any", base_url=server.url, context_tokens=4096)
        with pytest.raises(ModelError, match="holds 4,096 tokens"):
            engine.meter().chat(engine.models.llm, [Prompt(("word " * 5000,))])
    assert server.requests == []


@pytest.mark.real_models
def test_the_default_model_is_measured_with_its_own_tokenizer():
    engine = Engine()
    context = Context.of(engine.models.llm, engine.settings)
    assert context.tokens == 8192
    # 7,800 tokens, and 9,000: a count by words would misjudge both.
    assert context.holds(Prompt((" understanding" * 7800,)))
    assert not context.holds(Prompt((" xqzjkv" * 1800,)))
