import shutil
import threading

import pytest

from reelqa import Library
from reelqa.chat import Chats, forget_video
from reelqa.errors import Cancelled, StoreError, UsageError, VideoError
from tests.scripted_models import ScriptedChat, colour_models, see_colours
from tests.synthetic import scenes, write_video

GREEN = "What is on the green wall?"


def chats_about(path, **settings):
    return Chats(Library(path, **{"agent": "morevqa"} | colour_models() | settings))


@pytest.fixture
def folder(tmp_path, colours):
    shutil.copy(colours, tmp_path)
    write_video(tmp_path / "sun.mp4", scenes(("yellow", 4)))
    return tmp_path


def test_a_follow_up_works_after_a_restart(colours):
    first = chats_about(colours).ask("a", "what happens between 0:09 and 0:15?")
    assert first.answer.answer == "It is green."
    restarted = chats_about(colours)
    second = restarted.ask("a", "what happened before that?")
    assert second.within == (0, 9) and second.answer.answer.startswith("It is red.")
    assert restarted.turns("a") == [first, second]
    assert [(chat.id, chat.title, chat.turns) for chat in restarted.summaries()] == [("a", first.typed, 2)]


def test_chats_are_kept_apart(colours, folder):
    chats = chats_about(folder)
    chats.ask("a", GREEN)
    assert chats_about(colours).summaries() == []
    with pytest.raises(UsageError, match="no earlier answer"):
        chats.ask("b", "why?")


def test_a_cancelled_question_leaves_no_turn(colours):
    chats, cancel = chats_about(colours), threading.Event()
    first = chats.ask("a", GREEN)
    for chat in ("a", "b"):
        cancel.clear()
        with pytest.raises(Cancelled):
            chats.ask(chat, "Is the blue wall wet?", progress=lambda _: cancel.set(), cancel=cancel)
    assert chats.turns("a") == [first] and len(chats.summaries()) == 1
    assert 7 < first.span[0] < 16 and chats.ask("a", "why?").within == first.span


def test_a_guess_points_at_no_moment(colours):
    assert chats_about(colours, agent="blind").ask("a", GREEN).span is None


def test_only_a_served_llm_rewrites_follow_ups(colours):
    def script(prompt):
        return "Why is the wall green?" if "New message: why?" in prompt.parts[-1] else see_colours(prompt)

    for local in (True, False):
        chats = chats_about(colours, model=ScriptedChat(script, local=local), agent="jcef")
        chats.ask(str(local), "What is on the wall at 0:12?")
        second = chats.ask(str(local), "why?")
        assert (second.answer.question == "Why is the wall green?") is not local
        assert 9 < second.within[0] < second.within[1] < 15


def test_forgetting_a_video_removes_its_words_from_the_disk(folder):
    chats = chats_about(folder)
    home = chats.library.engine.memory.home

    def on_disk():
        return b"".join(path.read_bytes() for path in home.glob("chats.sqlite*"))

    chats.ask("a", "Where is the yellow sun?")
    chats.ask("a", "Where is the green zebra?")
    chats.ask("a", "why?")
    chats.ask("b", "Is the zebra red?", video="colours")
    assert b"zebra" in on_disk()
    assert forget_video(home, chats.library.view("colours").video_id) == 3
    assert b"zebra" not in on_disk() and b"colours.mp4" not in on_disk()
    assert [(turn.typed, turn.answer.trace) for turn in chats.turns("a")] == [
        ("Where is the yellow sun?", [])
    ]
    assert [chat.id for chat in chats.summaries()] == ["a"]
    assert chats.ask("a", "why?").video == "sun.mp4"


def test_a_replaced_video_does_not_stand_in_for_the_cited_one(folder):
    chats = chats_about(folder)
    turn = chats.ask("a", "Where is the yellow sun?")
    write_video(folder / "sun.mp4", scenes(("white", 4)))
    with pytest.raises(VideoError, match="has changed"):
        chats.views(turn)


def test_a_damaged_file_is_named(colours, tmp_path):
    (tmp_path / "chats.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match=r"chats\.sqlite"):
        chats_about(colours, home=tmp_path).summaries()
