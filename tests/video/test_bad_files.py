import os

import av
import pytest

from reelqa.errors import VideoError
from reelqa.video import limits
from reelqa.video.decode import FrameReader, read_frames
from reelqa.video.probe import probe
from tests.synthetic import number_in, numbered_picture, write_video
from tests.video.checks import assert_plays


def assert_refused(path, cause):
    with pytest.raises(VideoError, match=cause) as refusal:
        probe(path)
    assert str(path) in str(refusal.value)


def packets_of(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize("cut_packet", [38, 42])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts", "flv"])
def test_cut_off_file_yields_what_is_readable(tmp_path, suffix, cut_packet):
    options = {"movflags": "+faststart"} if suffix == "mp4" else {}
    path = write_video(tmp_path / f"video.{suffix}", 80, container_options=options)
    position, size = packets_of(path)[cut_packet]
    os.truncate(path, position + size // 2)
    count = probe(path).frame_count
    assert cut_packet - 4 <= count <= cut_packet
    damage = assert_plays(path, range(count)).damage
    assert f"cut off: the first {count / 10:.1f} s" in damage
    assert suffix == "ts" or " of 8." in damage


def test_a_destroyed_frame_shows_the_one_before_it(tmp_path):
    path = write_video(tmp_path / "video.mp4", 40, options={"x264-params": "keyint=12:scenecut=0:bframes=0"})
    position, size = packets_of(path)[20]
    with path.open("r+b") as file:
        file.seek(position)
        file.write(b"\xff" * size)
    timeline = probe(path)
    assert timeline.frame_count == 40
    assert [number_in(picture) for _, picture in read_frames(path, timeline, [20, 24, 39])] == [19, 24, 39]


def test_file_that_shrank_after_it_was_probed(tmp_path):
    path = write_video(tmp_path / "video.mkv", 60)
    timeline = probe(path)
    os.truncate(path, packets_of(path)[30][0])
    with FrameReader(path, timeline) as reader:
        with pytest.raises(VideoError, match=r"Frame 50 of .*video\.mkv"):
            reader.read(50)
        assert number_in(reader.read(5)) == 5


def test_mp4_without_its_index(tmp_path):
    path = write_video(tmp_path / "video.mp4")
    os.truncate(path, path.read_bytes().rindex(b"moov") - 10)
    assert_refused(path, "index is missing")


def test_header_without_frames(tmp_path):
    path = write_video(tmp_path / "video.mp4", container_options={"movflags": "+faststart"})
    os.truncate(path, packets_of(path)[0][0] + 20)
    assert_refused(path, "no frame that can be decoded")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.mp4", b"", "is empty"),
        ("page.mp4", b"<html>Not found</html>", "not a video"),
        ("notes.txt", b"Some notes on a video.\n" * 200, "not a video"),
        ("code.ts", b"export const answer: number = 42;\n" * 200, "not a video"),
    ],
)
def test_not_a_video(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert_refused(tmp_path / name, cause)


def test_not_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    assert_refused(tmp_path / "pipe.mp4", "not a regular file")
    assert_refused(tmp_path, "not a regular file")
    assert_refused(tmp_path / "missing.mp4", "does not exist")


def test_photograph(tmp_path):
    numbered_picture(0).save(tmp_path / "photo.mp4", "PNG")
    assert_refused(tmp_path / "photo.mp4", "not a video")


@pytest.mark.parametrize(("container", "cause"), [("mp4", "no video track"), ("adts", "not a video")])
def test_sound_only(tmp_path, container, cause):
    source, path = write_video(tmp_path / "source.mp4", sound_s=(0, 1)), tmp_path / "sound.mp4"
    with av.open(str(source)) as original, av.open(str(path), "w", format=container) as output:
        stream = output.add_stream_from_template(original.streams.audio[0])
        for packet in original.demux(audio=0):
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    assert_refused(path, cause)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile private.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nprivate.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_is_refused_though_ffmpeg_would_follow_it(tmp_path, name, text):
    write_video(tmp_path / "private.ts")
    path = tmp_path / name
    path.write_text(text)
    with av.open(str(path)) as unguarded:
        assert number_in(next(unguarded.decode(video=0)).to_image()) == 0
    os.utime(tmp_path / "private.ts", (0, 0))
    assert_refused(path, "is a playlist")
    assert (tmp_path / "private.ts").stat().st_atime == 0


def test_too_long(tmp_path):
    path = write_video(tmp_path / "video.mkv", 3, times_s=[0, 1, 49 * 3600], codec="libvpx")
    assert_refused(path, "49.0 hours long, over the limit of 48")


def test_too_large(tmp_path):
    path = tmp_path / "video.y4m"
    path.write_bytes(b"YUV4MPEG2 W10000 H10000 F25:1 C420\nFRAME\n")
    assert_refused(path, "10000 x 10000 pixels, over the limit")


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_too_many_frames(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MAX_FRAMES", 20)
    assert_refused(write_video(tmp_path / f"video.{suffix}", 30), "more frames than the limit of 20")
