import shutil
import threading

import pytest
from PIL import Image

from reelqa.errors import Cancelled, UsageError
from reelqa.memory import home
from reelqa.progress import Notice, Progress
from reelqa.tools import caption
from tests.folders.footage import clip, library_of, slide
from tests.scripted_models import ScriptedChat

GREEN = "Where is the green wall?"


@pytest.fixture
def folder(tmp_path):
    clip(tmp_path / "videos/a/clip.mp4", ("red", 4), ("green", 4))
    clip(tmp_path / "videos/b/clip.mp4", ("blue", 4), said="The spare key is under the mat.")
    return tmp_path / "videos"


def test_only_the_difference_is_indexed(folder, monkeypatch):
    hashed, content_id = [], home.content_id
    monkeypatch.setattr(home, "content_id", lambda path: hashed.append(path.name) or content_id(path))
    library = library_of(folder)
    assert library.index() == {"a/clip.mp4": 2, "b/clip.mp4": 1}
    embedded = library.engine.models.embedder.images
    embedded.clear(), hashed.clear()

    (folder / "a/clip.mp4").rename(folder / "moved.mp4")
    clip(folder / "new.mp4", ("yellow", 2))
    assert library.search("green")[0].video == "moved.mp4"
    assert (embedded, sorted(hashed)) == (["yellow"], ["moved.mp4", "new.mp4"])

    clip(folder / "new.mp4", ("white", 2))
    (folder / "moved.mp4").unlink()
    assert {hit.video for hit in library.search("green", 9)} == {"new.mp4", "b/clip.mp4"}
    assert embedded == ["yellow", "white"]


def test_a_folder_never_draws_on_another_and_an_absent_one_is_not_erased(folder):
    library_of(folder).index()
    assert [hit.start_s for hit in library_of(folder / "b").search("green", 9)] == [0]
    (folder / "a").rename(folder.parent / "unplugged")
    assert list(library_of(folder).index()) == ["b/clip.mp4"]
    (folder.parent / "unplugged").rename(folder / "a")
    library = library_of(folder)
    assert library.search("green")[0].video == "a/clip.mp4"
    assert library.engine.models.embedder.images == []


def test_one_search_covers_every_source(folder):
    slide(folder / "slide.mp4")
    clip(folder / "tones.mp4", ("white", 3), sound_s=(0, 3))
    library = library_of(folder, model=ScriptedChat(lambda _: "A zebra grazes."))
    kit = library.kit("a/clip")
    caption(kit, kit.view.samples[5:6])

    def best(query):
        hit = library.search(query)[0]
        assert hit.start_s <= hit.frame_times_s[0] <= hit.end_s
        return hit.video, hit.kind, round(hit.start_s), hit.note

    assert best("green") == ("a/clip.mp4", "frames", 4, "")
    assert best("spare key") == ("b/clip.mp4", "speech", 1, "The spare key is under the mat.")
    assert best("600") == ("tones.mp4", "speech", 1, "600.")
    assert best("magenta") == ("slide.mp4", "text", 4, "magenta")
    assert best("zebra grazes") == ("a/clip.mp4", "frames", 5, "A zebra grazes.")
    Image.new("RGB", (9, 9), "blue").save(folder / "query.png")
    assert best(folder / "query.png") == ("b/clip.mp4", "frames", 0, "")
    with pytest.raises(UsageError, match="cannot be read as an image"):
        library.search(folder / "b/clip.srt")


def test_footage_that_does_not_look_like_text_is_not_read(folder):
    library = library_of(folder)
    embedder = library.engine.models.embedder
    plain = embedder.embed_texts
    embedder.embed_texts = lambda texts: plain([t + " red green blue" * ("photo" in t) for t in texts])
    library.search("green")
    assert library.engine.models.text_reader.sizes == []


def test_speech_chooses_the_video_and_edited_subtitles_are_noticed(folder):
    library = library_of(folder, agent="direct")
    assert library.ask("Where is the spare key?").trace[0].summary.startswith("b/clip.mp4")
    (folder / "b/clip.srt").rename(folder / "a/clip.en.srt")
    assert library.ask("Where is the spare key?").trace[0].summary.startswith("a/clip.mp4")


def test_evidence_may_come_from_several_videos(folder):
    clip(folder / "c.mp4", ("green", 3), ("white", 1))
    library = library_of(folder)
    answer = library.ask("Where is the green wall?", ["green", "blue"])
    assert {item.video for item in answer.evidence} == {"a/clip.mp4", "c.mp4"}
    listed = library.ask("Which videos show a green wall?").answer
    assert "a/clip.mp4: " in listed and "c.mp4: " in listed


def test_a_further_question_reads_few_videos_of_a_large_folder(tmp_path):
    for number in range(30):
        colour = "green" if number == 17 else (200 + number, 0, 0)
        clip(
            tmp_path / f"{number}.mp4",
            (colour, 2 + number % 2),
            ("black", number / 2),
            said=f"Room r{number}.",
        )
    library_of(tmp_path).search("green")
    clip(tmp_path / "new.mp4", ("blue", 2), said="Room r99.")

    library, statements = library_of(tmp_path), []
    library.engine.memory.store._db.set_trace_callback(statements.append)
    assert [library.search(query, 1)[0].video for query in ("blue", "r23")] == ["new.mp4", "23.mp4"]
    statements.clear()
    assert library.search("green", 1)[0].video == "17.mp4"
    assert 0 < sum("SELECT timeline" in statement for statement in statements) <= 15
    (tmp_path / "17.mp4").unlink()
    assert "17.mp4" not in {hit.video for hit in library.search("green")}


def test_an_estimate_comes_first_and_a_partial_answer_states_its_coverage(folder):
    clip(folder / "long.mp4", ("white", 590), ("yellow", 10), ("white", 200), ("blue", 100), ("white", 300))
    events, cancel = [], threading.Event()

    def stop_in_second_step(event):
        events.append(event)
        if isinstance(event, Progress) and library.engine.memory.store.read(
            "SELECT 1 FROM indexed WHERE until_s = 600 AND recipe LIKE 'frames%'"
        ):
            cancel.set()

    library = library_of(folder)
    with pytest.raises(UsageError, match="indexed yet"):
        library.ask(GREEN, indexed_only=True)
    with pytest.raises(Cancelled):
        library.index(progress=stop_in_second_step, cancel=cancel)
    assert isinstance(events[0], Notice) and "20 min of video in 3 files" in events[0].message
    assert events[1].task == "Indexing subtitles"

    seen = list(library.engine.models.embedder.images)
    assert all(hit.end_s <= 600 for hit in library.search("blue", 9, indexed_only=True))
    assert library.engine.models.embedder.images == seen
    answer = library.ask(GREEN, indexed_only=True)
    assert answer.evidence[0].video == "a/clip.mp4"
    assert answer.coverage.seconds == {"frames": 612, "speech": 1212, "text": 0}
    assert "frames 50%" in str(answer.coverage)
    whole = library.ask(GREEN).model_dump()
    assert "coverage" not in whole and "recorded_at" not in whole["evidence"][0]


def test_recording_time_is_cited_and_filters(folder):
    clip(folder / "door_20240305_142200.mp4", ("green", 10), ("red", 10))

    def tag(output, _):
        output.metadata["creation_time"] = "2024-03-09T12:00:00Z"

    clip(folder / "tagged.mp4", ("green", 2), prepare=tag)
    library = library_of(folder)
    hit = library.search("red", since="2024-03-05 14:22:12", until="2024-03-05")[0]
    assert (hit.start_s, hit.end_s, hit.recorded_at[:19]) == (12, 20, "2024-03-05T14:22:12")
    answer = library.ask(GREEN, since="2024-03-07")
    assert {item.video for item in answer.evidence} == {"tagged.mp4"}
    assert answer.evidence[0].recorded_at.startswith("2024-03-") and answer.coverage.undated == 2
    for bounds, message in [({"since": "soon"}, "not a date"), ({"until": "2020-01-01"}, "2 have no date")]:
        with pytest.raises(UsageError, match=message):
            library.search("red", **bounds)


def test_a_file_that_fails_late_is_reported_and_the_rest_go_on(folder):
    events = []
    shutil.copy(folder / "b/clip.mp4", folder / "vanishing.mp4")

    def remove(event):
        events.append(event)
        (folder / "vanishing.mp4").unlink(missing_ok=True)

    assert list(library_of(folder).index(progress=remove)) == ["a/clip.mp4", "b/clip.mp4"]
    assert sum("vanishing.mp4" in event.message for event in events if isinstance(event, Notice)) == 1


def test_frames_that_match_nothing_do_not_crowd_out_a_faint_passage(tmp_path):
    clip(tmp_path / "a.mp4", *[("red", 2), ("blue", 2)] * 4, said="The spare key is under the mat.")
    library = library_of(tmp_path)
    assert "speech" in [hit.kind for hit in library.search("lost key purse", 5)]
    assert library.search("red key purse", 4)[3].score > 0.25  # frames that do match fall slowly
