from pathlib import Path

import pytest

from reelqa.video.recording import Header, recording_of


@pytest.mark.parametrize(
    ("name", "moment"),
    [
        ("VID_20240305_142210", "2024-03-05T14:22:10"),
        ("ch01_20240305142210", "2024-03-05T14:22:10"),
        ("PXL_20240305_142210123", "2024-03-05T14:22:10"),
        ("2024-03-05 14-22-10", "2024-03-05T14:22:10"),
        ("door 2024_03_05T14h22", "2024-03-05T14:22:00"),
        ("Screen Recording 2024-03-05 at 2.22.10\u202fPM", "2024-03-05T14:22:10"),
        ("2024-03-05 meeting", "2024-03-05"),
        ("VID-20240305-WA0012", "2024-03-05"),
        ("20240305_0001", "2024-03-05"),
        ("2024-13-45", None),
        ("2011120545", None),
        ("holiday 2024", None),
    ],
)
def test_the_time_in_a_name(name, moment):
    recording = recording_of(Path(f"{name}.mp4"), Header(1, False, None))
    assert (recording and recording.at(0)[:19]) == moment


def test_metadata_adds_the_time_only_to_the_same_day():
    header = Header(1, False, "2024-03-05T12:00:00")
    times = [recording_of(Path(name), header).at(61)[:19] for name in ("x", "2024-03-05", "2023-01-01")]
    assert times == ["2024-03-05T12:01:01", "2024-03-05T12:01:01", "2023-01-01"]
