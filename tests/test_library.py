import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from reelqa import Library
from reelqa.answer import Step
from reelqa.errors import Cancelled, UsageError, VideoError
from reelqa.progress import Notice
from tests.scripted_models import ScriptedChat, colour_models, see_colours
from tests.synthetic import scenes, write_video

QUESTION = "Where is the green wall?"


@pytest.fixture
def folder(tmp_path, colours):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
    shutil.copy(colours, tmp_path / "a" / "clip.mp4")
    write_video(tmp_path / "b" / "clip.mp4", scenes(("white", 4), ("yellow", 4)))
    (tmp_path / "broken.mp4").write_text("not a video")
    return tmp_path


def test_a_repeated_question_calls_no_model_even_for_a_renamed_file(colours, tmp_path):
    first = Library(colours, **colour_models()).ask(QUESTION)
    models = colour_models()
    again = Library(shutil.copy(colours, tmp_path / "other.mp4"), **models).ask(QUESTION)
    assert first.usage.model_calls > 0 == again.usage.model_calls
    assert models["model"].prompts == models["embedder"].images == []
    assert (again.answer, again.evidence[0].frame_indices) == (first.answer, first.evidence[0].frame_indices)


def test_stages_reach_the_callback_and_nothing_is_printed(colours, capfd):
    events = []
    answer = Library(colours, progress=events.append, **colour_models()).ask(QUESTION)
    assert [event for event in events if isinstance(event, Step)] == answer.trace != []
    assert capfd.readouterr() == ("", "")


def test_a_folder_names_the_file_and_reports_a_bad_one(folder):
    events = []
    library = Library(folder, progress=events.append, **colour_models())
    best = library.search("yellow", 2)[0]
    assert (best.video, best.start_s, best.end_s) == ("b/clip.mp4", 4, 8)
    assert ["broken.mp4" in event.message for event in events if isinstance(event, Notice)] == [True]
    assert library.ask(QUESTION).evidence[0].video == "a/clip.mp4"
    with pytest.raises(UsageError, match="2 videos match 'clip'"):
        library.view("clip")


def test_threads_get_their_own_answers(colours):
    library, names = Library(colours, **colour_models()), ["red", "green", "blue"] * 2
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda name: library.ask(f"Where is the {name} wall?"), names))
    assert [answer.evidence[0].frame_times_s[0] // 8 for answer in answers] == [0, 1, 2] * 2


def test_a_question_can_be_cancelled(colours):
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        Library(colours, **colour_models()).ask(QUESTION, progress=lambda _: cancel.set(), cancel=cancel)


def test_langsmith_stays_off(colours, monkeypatch):
    from langsmith import utils

    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LANGSMITH_ENDPOINT", "http://127.0.0.1:9")
    utils.get_env_var.cache_clear()
    states = []
    model = ScriptedChat(lambda prompt: states.append(utils.tracing_is_enabled()) or see_colours(prompt))
    try:
        assert utils.tracing_is_enabled()
        Library(colours, model=model, agent="blind").ask(QUESTION)
    finally:
        utils.get_env_var.cache_clear()
    assert states == [False]


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        (" ? ", (), "question is empty"),
        ("why " * 2000, (), "Keep it to 4000"),
        ("Which?", ["one"], "2 to 26 options"),
        ("Which?", ["one", " "], "Option B is empty"),
    ],
)
def test_bad_questions(colours, question, options, message):
    with pytest.raises(UsageError, match=message):
        Library(colours).ask(question, options)


def test_an_empty_folder(tmp_path):
    with pytest.raises(VideoError, match="no readable videos"):
        Library(tmp_path).ask(QUESTION)
