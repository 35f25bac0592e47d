import av
import numpy as np
import pytest

from reelqa.errors import UsageError, VideoError
from reelqa.video.clip import cut_clip
from reelqa.video.probe import probe
from reelqa.video.sound import read_sound
from tests.synthetic import numbered_picture, pitch_at, write_video
from tests.video.checks import assert_plays


def cut(path, start_s, end_s):
    cut_clip(path, probe(path), start_s, end_s, path.with_name("clip.mp4"))
    return path.with_name("clip.mp4")


def sound_of(path, start_s, end_s):
    return np.hstack(list(read_sound(path, probe(path), start_s, end_s, 16_000, "mono")))[0]


def pitch_heard(path, time_s):
    return np.abs(np.fft.rfft(sound_of(path, time_s - 0.05, time_s + 0.05), 1600)).argmax() * 10


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_picture_and_sound_stay_together(tmp_path, suffix):
    times_s = [10 + index / 10 for index in range(50)]
    path = write_video(tmp_path / f"video.{suffix}", 50, times_s=times_s, sound_s=(10, 15))
    lead_s = probe(path).time_of(0)
    clip = cut(path, lead_s + 2.55, lead_s + 3.95)
    timeline = assert_plays(clip, range(25, 40), [0, *(0.05 + index / 10 for index in range(14))])
    assert timeline.duration_s == pytest.approx(1.4, abs=1e-3)
    assert [pitch_heard(clip, time_s) for time_s in (0.4, 0.5)] == [pitch_at(12), pitch_at(13)]
    with av.open(str(clip)) as container:
        assert [stream.codec_context.name for stream in container.streams] == ["h264", "aac"]
        assert container.streams.video[0].codec_context.pix_fmt == "yuv420p"
        assert container.duration / av.time_base == pytest.approx(1.4, abs=0.03)
    assert clip.read_bytes().index(b"moov") < clip.read_bytes().index(b"mdat")


def test_sound_that_starts_late_is_preceded_by_silence(tmp_path):
    path = write_video(tmp_path / "video.mkv", 40, sound_s=(2, 4))
    samples = sound_of(path, 0, 3)
    assert len(samples) == 48_000
    assert np.flatnonzero(np.abs(samples) > 0.2)[0] / 16_000 == pytest.approx(2, abs=0.03)
    assert_plays(cut(path, 0, 1), range(10))


def test_sound_follows_a_clock_that_restarts(tmp_path):
    part = write_video(tmp_path / "part.ts", 30, sound_s=(0, 3))
    path = tmp_path / "video.ts"
    path.write_bytes(part.read_bytes() * 2)
    assert pitch_heard(path, probe(path).time_of(45)) == pitch_at(1.5)


def test_turned_silent_video_of_odd_size(tmp_path):
    stored = [numbered_picture(number, (67, 45)).rotate(-90, expand=True) for number in range(10)]
    path = write_video(
        tmp_path / "video.mp4", stored, codec="libvpx-vp9", prepare=lambda _, s: s.set_display_rotation(90)
    )
    timeline = assert_plays(cut(path, -5, 99), range(10))
    assert (timeline.width, timeline.height, timeline.has_audio) == (66, 44, False)


def test_span_inside_one_frame(tmp_path):
    clip = cut(write_video(tmp_path / "video.mp4", 3, fps=1), 1.2, 1.7)
    assert assert_plays(clip, [1]).duration_s == pytest.approx(0.5)


def test_refusals_leave_the_folder_as_it_was(tmp_path):
    path = write_video(tmp_path / "video.mp4")
    timeline, before = probe(path), path.read_bytes()
    for span_s in ((2, 1), (5, 6), (float("nan"), 1)):
        with pytest.raises(UsageError, match=r"within 0 to 3\.00 s"):
            cut(path, *span_s)
    with pytest.raises(UsageError, match="overwrite"):
        cut_clip(path, timeline, 0, 1, path)
    with pytest.raises(VideoError, match="cannot be written"):
        cut_clip(path, timeline, 0, 1, tmp_path / "missing" / "clip.mp4")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)
