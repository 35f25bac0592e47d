"""Timestamps as they really come."""

import re
import struct

import av
import numpy as np
import pytest

from reelqa.video.probe import probe
from tests.synthetic import numbered_picture, write_video
from tests.video.checks import assert_plays, remux


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv", "gif"])
def test_variable_frame_rate(tmp_path, suffix):
    times_s = np.cumsum([0, *[0.04, 0.5, 0.1, 0.03, 1.2] * 6]).tolist()
    encoder = {"codec": "gif", "pix_fmt": "rgb8"} if suffix == "gif" else {}
    path = write_video(tmp_path / f"video.{suffix}", 31, times_s=times_s, **encoder)
    timeline = assert_plays(path, range(31), times_s)
    assert timeline.index_at(1.8) == 4
    assert timeline.duration_s == pytest.approx(times_s[-1] + 0.1, abs=0.11)
    assert timeline.damage is None


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_start_time_that_is_not_zero(tmp_path, suffix):
    path = write_video(tmp_path / f"video.{suffix}", 30, times_s=[500 + index / 10 for index in range(30)])
    timeline = assert_plays(path, range(30))
    assert timeline.duration_s == pytest.approx(3)
    assert timeline.damage is None


def test_picture_that_starts_after_the_sound(tmp_path):
    times_s = [1 + index / 10 for index in range(20)]
    path = write_video(tmp_path / "video.mp4", 20, times_s=times_s, sound_s=(0, 3))
    assert assert_plays(path, range(20), times_s).index_at(0.2) == 0


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_longer_than_the_picture(tmp_path, suffix):
    path = write_video(tmp_path / f"video.{suffix}", 20, sound_s=(0, 5))
    timeline = assert_plays(path, range(20))
    assert (timeline.has_audio, timeline.damage, timeline.index_at(4)) == (True, None, 19)
    assert timeline.duration_s == pytest.approx(2)


@pytest.mark.parametrize(("suffix", "codec"), [("h264", "libx264"), ("hevc", "libx265")])
def test_no_timestamps(tmp_path, suffix, codec):
    timeline = assert_plays(write_video(tmp_path / f"video.{suffix}", 30, codec=codec), range(30))
    assert timeline.duration_s == pytest.approx(3)


def test_decode_times_stored_as_display_times(tmp_path):
    def forget_display_times(packets):
        for number, packet in enumerate(packets):
            packet.pts = packet.dts = number * packet.duration
        return packets

    source = write_video(tmp_path / "source.mp4", 30)
    assert_plays(remux(source, tmp_path / "video.mp4", forget_display_times), range(30))


def test_repeated_timestamps(tmp_path):
    def repeat(packets):
        packets[5].pts = packets[5].dts = packets[4].pts
        return packets

    source = write_video(tmp_path / "source.webm", 10, codec="libvpx")
    times_s = [0, 0.1, 0.2, 0.3, 0.4, 0.4, 0.6, 0.7, 0.8, 0.9]
    timeline = assert_plays(remux(source, tmp_path / "video.webm", repeat), range(10), times_s)
    assert [timeline.index_at(timeline.time_of(index)) for index in (4, 5)] == [4, 5]


@pytest.mark.parametrize(
    ("suffix", "options"), [("mkv", {"live": "1"}), ("mp4", {"movflags": "frag_keyframe+empty_moov"})]
)
def test_no_stated_duration(tmp_path, suffix, options):
    timeline = assert_plays(
        write_video(tmp_path / f"video.{suffix}", 40, container_options=options), range(40)
    )
    assert (timeline.duration_s, timeline.damage) == (pytest.approx(4), None)


def with_edits(path, *spans_s):
    """Replace the edit list of an MP4 whose index comes last."""
    data = bytearray(path.read_bytes())
    at = data.rindex(b"elst") - 4
    old_size, _, _, _, _, media_start = struct.unpack_from(">I4sIIIi", data, at)
    movie_scale, media_scale = (
        struct.unpack_from(">I", data, data.rindex(box) + 16)[0] for box in (b"mvhd", b"mdhd")
    )
    lengths = [round((end_s - start_s) * movie_scale) for start_s, end_s in spans_s]
    edits = b"".join(
        struct.pack(">IiI", length, media_start + round(start_s * media_scale), 1 << 16)
        for length, (start_s, _) in zip(lengths, spans_s, strict=True)
    )
    box = struct.pack(">I4sII", 16 + len(edits), b"elst", 0, len(spans_s)) + edits
    data[at : at + old_size] = box
    for parent in (b"edts", b"trak", b"moov"):
        at = data.rindex(parent) - 4
        struct.pack_into(">I", data, at, struct.unpack_from(">I", data, at)[0] + len(box) - old_size)
    struct.pack_into(">I", data, data.rindex(b"mvhd") + 20, sum(lengths))
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("spans_s", "numbers"),
    [
        ([(0.5, 4.3)], range(5, 43)),
        ([(0, 1), (3.6, 5)], [*range(10), *range(36, 50)]),
        ([(2.4, 4.8), (1.2, 3.6)], [*range(24, 48), *range(12, 36)]),
    ],
)
def test_edit_lists(tmp_path, spans_s, numbers):
    timeline = assert_plays(with_edits(write_video(tmp_path / "video.mp4", 60), *spans_s), numbers)
    assert (timeline.duration_s, timeline.damage) == (pytest.approx(len(numbers) / 10), None)


def test_joined_recordings_whose_clock_restarts_and_size_changes(tmp_path):
    first = write_video(tmp_path / "first.ts", 100)
    second = write_video(tmp_path / "second.ts", [numbered_picture(n, (96, 96)) for n in range(100, 200)])
    path = tmp_path / "video.ts"
    path.write_bytes(first.read_bytes() + second.read_bytes())
    assert assert_plays(path, range(200)).duration_s == pytest.approx(20)


def test_recording_that_starts_between_keyframes(tmp_path):
    source = write_video(tmp_path / "source.ts", 40)
    path = remux(source, tmp_path / "video.ts", lambda packets: packets[5:])
    lead_s = probe(path).time_of(0)
    assert 0 <= lead_s <= 0.7
    assert_plays(path, range(12, 40), [lead_s + index / 10 for index in range(28)])


def test_avi_with_dropped_frames(tmp_path):
    times_s = [0, 0.1, 0.2, 0.7, 0.8, 1.5]
    path = write_video(tmp_path / "video.avi", 6, times_s=times_s, codec="mjpeg", pix_fmt="yuvj420p")
    assert assert_plays(path, range(6), times_s).damage is None


def test_avi_with_packed_b_frames(tmp_path):
    def pack(packets):
        """As DivX does: a B-frame shares the packet before it, and a placeholder takes its place."""
        payloads = [bytes(packet) for packet in packets]
        payloads[0] = re.sub(rb"Lavc[\d.]+", b"DivX503b1393p", payloads[0])
        for number in range(len(packets)):
            picture_type = payloads[number].partition(b"\0\0\1\xb6")[2][0] >> 6
            if picture_type == 2:
                payloads[number - 1] += payloads[number]
                payloads[number] = b"\0\0\1\xb6\x50\x9f"
        for number, payload in enumerate(payloads):
            packet = av.Packet(payload)
            packet.pts = packet.dts = number
            packet.time_base, packet.is_keyframe = packets[0].time_base, packets[number].is_keyframe
            yield packet

    source = write_video(tmp_path / "source.avi", 41, codec="mpeg4", options={"bf": "1"})
    assert_plays(remux(source, tmp_path / "video.avi", pack), range(41))
