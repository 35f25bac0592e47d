from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelqa.memory import upkeep
from reelqa.tools import chapters, summarise
from reelqa.tools.chapters import like_runs
from tests.folders.footage import clip, library_of
from tests.scripted_models import ScriptedChat, colour_of


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.mp4"
    return clip(path, ("red", 310), ("green", 3), ("red", 137), ("blue", 50))


def teller(local=True):
    def tell(prompt):
        seen = dict.fromkeys(colour_of(picture.load()) for picture in prompt.pictures)
        return f"A tale of {' and '.join(seen)}."

    return ScriptedChat(tell, local=local)


def told(library, view=None):
    kit = library.engine.kit(view or library.view())
    found = chapters(kit)
    return [(*chapter.span, text) for chapter, text in zip(found, summarise(kit, found), strict=True)]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=12), st.integers(1, 12))
def test_runs_cover_all_in_order_and_break_only_between_scenes(lengths, most):
    runs = like_runs(np.eye(12, dtype=np.float32)[: len(lengths)].repeat(lengths, 0), most)
    assert len(runs) == min(most, len(lengths))
    assert runs[0].start == 0 and runs[-1].stop == sum(lengths)
    assert all(first.stop == second.start for first, second in pairwise(runs))
    assert {run.stop for run in runs} <= set(np.cumsum(lengths))


def test_summaries_are_lazy_kept_found_and_forgotten(long):
    library = library_of(long, model=(model := teller()))
    library.index()
    assert len(chapters(library.kit())) == 4 and model.prompts == []
    first = told(library)
    assert first == [
        (0, 310, "A tale of red."),
        (310, 313, "A tale of green."),
        (313, 450, "A tale of red."),
        (450, 500, "A tale of blue."),
    ]
    memory, video_id = library.engine.memory, library.view().video_id
    memory.results.evict(video_id)
    model.prompts.clear()
    assert told(library) == first and model.prompts == []
    hit = library.search("a tale of blue")[0]
    assert (hit.start_s, hit.end_s, hit.note) == first[-1] and 450 <= hit.frame_times_s[0] < 500
    upkeep.forget(memory, [video_id])
    assert b"tale" not in b"".join(file.read_bytes() for file in memory.home.rglob("*") if file.is_file())


def test_a_narrow_view_is_told_alike_cold_and_warm_and_nothing_hidden_shows(long, tmp_path):
    def narrow(library):
        return told(library, library.view().without([(305, 320)]))

    cold = narrow(library_of(long, model=teller(), home=tmp_path, context_frames=1))
    warm = library_of(long, model=teller(), context_frames=1)
    told(warm, warm.view().only([(100, 400)]))
    told(warm)
    assert "green" in str(warm.engine.memory.captions(warm.view().video_id))
    assert narrow(warm) == cold == [(0, 500, "A tale of red and blue.")]


def test_a_search_finds_no_summary_that_reaches_past_its_bounds_or_was_shuffled(long, tmp_path):
    (dated := tmp_path / "20240305_120000.mp4").symlink_to(long)
    library = library_of(dated, model=teller(), context_frames=1)
    told(library, library.view().shuffled(1))
    assert not any(hit.note for hit in library.search("a tale of blue"))
    told(library)
    assert any(hit.note for hit in library.search("a tale of blue"))
    assert not any(hit.note for hit in library.search("a tale of blue", until="2024-03-05 12:06"))


def test_talk_over_a_still_picture_is_cut_by_time_and_told(tmp_path):
    path = clip(tmp_path / "talk.mp4", ("red", 900))
    cues = (f"{minute:02}:10.000 --> {minute:02}:14.000\nPoint {minute}.\n" for minute in range(15))
    path.with_suffix(".vtt").write_text("WEBVTT\n\n" + "\n".join(cues))
    quoting = told(library_of(path, model=teller(), effort="low"))
    assert len(quoting) == 6
    assert all(start <= 60 * int(text.split()[-1][:-2]) + 10 < end for start, end, text in quoting)
    told(library_of(path, model=(served := teller(local=False)), effort="low"))
    assert all(any(f'"Point {n}."' in prompt.parts[-1] for prompt in served.prompts) for n in range(15))


def test_only_an_excerpt_of_each_chapter_is_heard(tmp_path):
    library = library_of(clip(tmp_path / "a.mp4", ("red", 240), sound_s=(0, 240)), context_frames=2)
    assert len(told(library)) == 2
    assert 0 < sum(map(len, library.engine.models.transcriber.clips)) <= 2 * 30 * 16_000
