import pytest

from reelqa.errors import DataError
from reelqa.evals.datasets import get_dataset
from reelqa.evals.datasets.footage import Footage
from reelqa.evals.items import Item


def locate(folder, dataset, files, videos, clip_s=None):
    for file in files:
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).touch()
    return get_dataset(dataset).locate([Item(v, v, "Q", "open", clip_s=clip_s) for v in videos], folder)


def test_finds_nested_videos_and_names_the_missing(tmp_path):
    found, missing = locate(tmp_path, "custom", ["01/7.mp4", "7.srt"], ["7", "01/7.mp4", "8", "../7"])
    assert found == dict.fromkeys(["7", "01/7.mp4"], Footage(tmp_path / "01/7.mp4"))
    assert missing == ["../7", "8"]


def test_activitynet_files_may_lack_the_prefix(tmp_path):
    found, _ = locate(tmp_path, "activitynet_qa", ["v_a.mkv", "b.mp4"], ["v_a", "v_b"])
    assert [footage.path.name for footage in found.values()] == ["v_a.mkv", "b.mp4"]


def test_a_cut_ivqa_clip_is_not_cut_again(tmp_path):
    found, _ = locate(tmp_path, "ivqa", ["aaa.mp4", "bbb_3_9.webm"], ["aaa", "bbb"], (3, 9))
    assert [footage.clip_s for footage in found.values()] == [(3, 9), None]


def test_two_files_of_one_name_are_refused(tmp_path):
    with pytest.raises(DataError, match=r"a/7\.mp4 or .*b/7\.mp4"):
        locate(tmp_path, "nextqa", ["a/7.mp4", "b/7.mp4"], ["7"])
