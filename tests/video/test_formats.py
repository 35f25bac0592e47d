"""Containers, codecs, names and extra streams."""

from pathlib import Path

import av
import pytest
from PIL import Image

from reelqa.video.decode import read_frames
from reelqa.video.probe import probe
from tests.synthetic import number_in, numbered_picture, scenes, write_video
from tests.video.checks import assert_plays


@pytest.mark.parametrize(
    ("suffix", "codec", "pix_fmt"),
    [
        *((suffix, "libx264", "yuv420p") for suffix in ("mp4", "mov", "mkv", "avi", "ts", "m2ts", "flv")),
        *((suffix, "libx265", "yuv420p") for suffix in ("mp4", "mkv", "ts")),
        ("webm", "libvpx", "yuv420p"),
        ("webm", "libvpx-vp9", "yuv420p"),
        ("webm", "libsvtav1", "yuv420p"),
        ("mp4", "libsvtav1", "yuv420p"),
        ("avi", "mpeg4", "yuv420p"),
        ("mp4", "mpeg4", "yuv420p"),
        ("avi", "mjpeg", "yuvj420p"),
        ("mpg", "mpeg2video", "yuv420p"),
        ("flv", "flv", "yuv420p"),
        ("wmv", "wmv2", "yuv420p"),
        ("mov", "prores", "yuv422p10le"),
        ("gif", "gif", "rgb8"),
        ("mp4", "libx264", "yuv420p10le"),
    ],
)
def test_container_and_codec(tmp_path, suffix, codec, pix_fmt):
    path = write_video(tmp_path / f"video.{suffix}", 40, size=(64, 64), codec=codec, pix_fmt=pix_fmt)
    timeline = assert_plays(path, range(40))
    assert timeline.duration_s == pytest.approx(4)
    assert timeline.damage is None
    assert not timeline.has_audio


@pytest.mark.parametrize(
    "parameters", ["keyint=infinite", "keyint=12:open-gop=1", "keyint=12:intra-refresh=1"]
)
def test_unusual_keyframes(tmp_path, parameters):
    options = {"x264-params": f"{parameters}:scenecut=0:bframes=3:b-adapt=0"}
    assert_plays(write_video(tmp_path / "video.mp4", 60, options=options), range(60))


def test_interlaced(tmp_path):
    path = write_video(tmp_path / "video.ts", 30, options={"x264-params": "keyint=12:tff=1"})
    assert_plays(path, range(30))


def test_hevc_with_temporal_layers(tmp_path):
    options = {"x265-params": "keyint=24:temporal-layers=3:log-level=none"}
    assert_plays(write_video(tmp_path / "video.mp4", 40, codec="libx265", options=options), range(40))


@pytest.mark.parametrize(
    "name", ["LOUD.MP4", "wrong.avi", "none", "my clip.mp4", "cam:1.mp4", "видео 動画.mp4"]
)
def test_any_name_in_a_read_only_folder(tmp_path, monkeypatch, name):
    write_video(tmp_path / name, 5, container="mp4")
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o555)
    assert_plays(Path(name), range(5))
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("count", [1, 3])
def test_under_a_second(tmp_path, count):
    timeline = assert_plays(write_video(tmp_path / "video.mp4", count), range(count))
    assert timeline.duration_s == pytest.approx(count / 10)


def test_all_black(tmp_path):
    path = write_video(tmp_path / "video.mp4", scenes(("black", 2)))
    timeline = probe(path)
    assert timeline.time_of(19) == pytest.approx(1.9)
    assert [picture.getbbox() for _, picture in read_frames(path, timeline, range(20))] == [None] * 20


def test_tags_that_are_not_utf8(tmp_path):
    def add_titles(output, stream):
        output.metadata["title"] = stream.metadata["title"] = "cafX"

    path = write_video(tmp_path / "video.mkv", 5, prepare=add_titles)
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    assert_plays(path, range(5))


def write_streams(path, *streams):
    with av.open(str(path), "w") as output:
        outputs = []
        for codec, pictures, disposition in streams:
            stream = output.add_stream(codec, 10)
            stream.codec_context.width, stream.codec_context.height = pictures[0].size
            stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            stream.disposition = disposition
            outputs.append((stream, pictures))
        for stream, pictures in outputs:
            for picture in pictures:
                output.mux(stream.encode(av.VideoFrame.from_image(picture)))
            output.mux(stream.encode(None))
    return path


def test_cover_art_is_not_the_video(tmp_path):
    cover = ("mjpeg", [Image.new("RGB", (128, 128))], av.stream.Disposition.attached_pic)
    footage = ("libx264", [numbered_picture(number) for number in range(10)], 0)
    assert_plays(write_streams(tmp_path / "video.mp4", cover, footage), range(10))


@pytest.mark.parametrize(("small_is_default", "first_number"), [(True, 0), (False, 100)])
def test_the_default_stream_wins_and_then_the_largest(tmp_path, small_is_default, first_number):
    small = ("libx264", [numbered_picture(number) for number in range(10)], int(small_is_default))
    large = ("libx264", [numbered_picture(100 + number, (128, 96)) for number in range(10)], 0)
    path = write_streams(tmp_path / "video.mkv", small, large)
    assert_plays(path, range(first_number, first_number + 10))


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_hidden_frames_are_not_counted(tmp_path, codec):
    source = write_video(tmp_path / "source.ivf", 30, codec=codec, options={"g": "1"})
    data = bytearray(source.read_bytes())
    with av.open(str(source)) as container:
        packet = list(container.demux())[20]
        data[data.index(bytes(packet))] &= ~(0x10 if codec == "libvpx" else 0x02)
    source.write_bytes(data)
    timeline = probe(source)
    shown = [number for number in range(30) if number != 20]
    assert timeline.times_s.tolist() == pytest.approx([number / 10 for number in shown])
    assert [number_in(picture) for _, picture in read_frames(source, timeline, range(29))] == shown
