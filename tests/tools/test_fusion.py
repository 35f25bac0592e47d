from types import SimpleNamespace

import pytest

from reelqa.tools.fusion import Match, fuse
from reelqa.video.view import Frame

KIT = SimpleNamespace(view=SimpleNamespace(name="talk.mp4"))


@pytest.mark.parametrize(
    ("is_vague", "starts"), [(False, [0, 10, 20]), (True, [20, 0, 30, 10])], ids=["matching", "vague"]
)
def test_weak_passages_count_only_beside_frames_that_match_no_better_than_any_picture(is_vague, starts):
    found = [("frames", 0, 0.10), ("frames", 10, 0.09), ("speech", 20, 0.3), ("speech", 30, 0.06)]
    matches = [
        Match(KIT, source, (start, start + 5), Frame(start, start), strength, is_vague=is_vague)
        for source, start, strength in found
    ]
    assert [match.span[0] for match in fuse(matches)] == starts
