import threading

import numpy as np
import pytest

from reelqa.errors import Cancelled
from reelqa.progress import Progress
from reelqa.tools import retrieve
from reelqa.tools.cutting import coarse_groups
from reelqa.tools.indexing import shots
from reelqa.video.decode import FrameReader
from tests.folders.footage import clip, library_of


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.mp4"
    return clip(path, ("red", 310), ("green", 3), ("red", 137), ("blue", 50))


@pytest.fixture
def read(monkeypatch):
    """The second of each frame that is decoded."""
    seconds, real = [], FrameReader.read
    monkeypatch.setattr(
        FrameReader, "read", lambda s, i, side=None: seconds.append(i / 2) or real(s, i, side)
    )
    return seconds


def noisy_view(seconds, chance):
    return chance.uniform(60, 180, (18, 32, 3)).astype(np.float32) + chance.normal(0, 2, (seconds, 18, 32, 3))


@pytest.mark.parametrize("is_windy", [False, True])
@pytest.mark.parametrize("start", range(60, 66))
def test_an_object_crossing_a_noisy_view_gets_a_key_frame(start, is_windy):
    chance = np.random.default_rng(start)
    view = noisy_view(200, chance)
    view[:, :4, :6] += is_windy * chance.normal(0, 20, (200, 4, 6, 1))
    for second in range(3):
        view[start + second, 10:12, 5 + 10 * second : 7 + 10 * second] = 250
    keys = [group.key for group in coarse_groups(view.clip(0, 255))]
    assert any(start <= key < start + 3 for key in keys)
    assert len(keys) <= (35 if is_windy else 3)


@pytest.mark.parametrize("start", range(60, 66))
def test_a_brief_scene_inside_a_pan_gets_a_key_frame(start):
    chance = np.random.default_rng(start)
    scene = noisy_view(1, chance)[0]
    pan = np.stack([np.roll(scene, second, 1) for second in range(200)])
    pan[start : start + 3] = noisy_view(3, chance) * (1.4, 0.5, 0.5)
    keys = [group.key for group in coarse_groups(pan.clip(0, 255))]
    assert start + 1 in keys and len(keys) < 200 / 5


def test_interrupted_work_is_continued(long, read):
    library, cancel = library_of(long), threading.Event()

    def stop(event):
        if isinstance(event, Progress) and event.done == 250:
            cancel.set()

    with pytest.raises(Cancelled):
        shots(library.engine.kit(library.view(), stop, cancel))
    read.clear()
    shots(library.kit())
    assert min(read) > 200
    assert retrieve(library.kit(), "green", 1)[0].span == (310, 313)


def test_a_narrow_view_reads_only_what_it_shows_whether_cold_or_warm(long, read, tmp_path):
    def narrow(library):
        return retrieve(
            library.engine.kit(library.view().only([(190, 405)]).without([(195, 197)])), "blue", 9
        )

    cold = narrow(library_of(long, home=tmp_path))
    assert 190 <= min(read) < max(read) < 405
    warm = library_of(long)
    retrieve(warm.kit(), "blue")
    read.clear()
    assert narrow(warm) == cold
    assert all(190 <= s < 195 or 197 <= s < 200 or 400 <= s < 405 for s in read) and read
    assert sorted(hit.span for hit in cold)[:2] == [(190, 195), (200, 310)]


def test_a_question_about_a_moment_indexes_only_its_stretch(long, read):
    assert retrieve(library_of(long).kit(), "blue", 1, (440, 470))[0].span == (450, 500)
    assert min(read) > 400
