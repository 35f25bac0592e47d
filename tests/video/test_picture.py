"""Orientation, shape and colour."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc
from PIL import Image, ImageOps

from reelqa.video.decode import read_frames
from reelqa.video.probe import probe
from tests.synthetic import number_in, numbered_picture, write_video
from tests.video.checks import assert_plays


def first_picture(path, max_side=None):
    [(_, picture)] = read_frames(path, probe(path), [0], max_side)
    return picture


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation(tmp_path, degrees, mirrored):
    upright = [numbered_picture(number) for number in range(5)]
    stored = [(ImageOps.mirror(p) if mirrored else p).rotate(-degrees, expand=True) for p in upright]
    path = write_video(
        tmp_path / "video.mp4",
        stored,
        prepare=lambda _, stream: stream.set_display_rotation(degrees, mirrored),
    )
    timeline = assert_plays(path, range(5))
    assert (timeline.width, timeline.height) == (64, 48)
    assert first_picture(path, 32).size == (32, 24)


@pytest.mark.parametrize(("degrees", "size"), [(0, (128, 48)), (90, (48, 128))])
def test_pixels_that_are_not_square(tmp_path, degrees, size):
    def stretch(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(degrees)

    stored = [numbered_picture(number).rotate(-degrees, expand=True).resize((64, 48)) for number in range(5)]
    timeline = assert_plays(write_video(tmp_path / "video.mp4", stored, prepare=stretch), range(5))
    assert (timeline.width, timeline.height) == size


def test_odd_size(tmp_path):
    path = write_video(tmp_path / "video.webm", 5, size=(67, 45), codec="libvpx-vp9")
    assert assert_plays(path, range(5)).width == 67
    assert first_picture(path, 1000).size == (67, 45)
    assert first_picture(path, 1).size == (1, 1)


def test_4k(tmp_path):
    path = write_video(tmp_path / "video.mp4", 2, size=(3840, 2160), options={"preset": "ultrafast"})
    timeline = probe(path)
    [(_, picture)] = read_frames(path, timeline, [timeline.index_at(0.1)], 512)
    assert (timeline.width, timeline.height, picture.size, number_in(picture)) == (3840, 2160, (512, 288), 1)


def test_a_frame_keeps_its_own_shape_after_a_size_change(tmp_path):
    parts = [write_video(tmp_path / f"{size}.ts", 5, size=size) for size in ((64, 48), (48, 96))]
    path = tmp_path / "video.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    assert [picture.size for _, picture in read_frames(path, probe(path), [4, 5], 48)] == [(48, 36), (24, 48)]


@pytest.mark.parametrize("color_range", [ColorRange.MPEG, ColorRange.JPEG])
@pytest.mark.parametrize(("matrix", "tag"), [("ITU709", 1), ("ITU601", 6)])
def test_colour_matrix_and_range(tmp_path, matrix, tag, color_range):
    def label(_, stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, color_range

    frame = av.VideoFrame.from_image(Image.new("RGB", (64, 48), (30, 220, 60)))
    frame = frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=color_range)
    path = write_video(tmp_path / "video.webm", [frame], codec="libvpx-vp9", prepare=label)
    assert first_picture(path).getpixel((32, 24)) == pytest.approx((30, 220, 60), abs=4)


@pytest.mark.parametrize(
    ("transfer", "grey", "white", "peak", "red"),
    [
        # Signal levels of an 18% grey card, reference white, 1000 nits and BT.709's red.
        (ColorTrc.SMPTE2084, 0.38, 0.58, 0.75, (0.533, 0.327, 0.220)),
        (ColorTrc.ARIB_STD_B67, 0.38, 0.75, 1.0, (0.673, 0.293, 0.161)),
    ],
)
def test_hdr_is_tone_mapped(tmp_path, transfer, grey, white, peak, red):
    def label(_, stream):
        context = stream.codec_context
        context.color_trc, context.color_primaries, context.colorspace = transfer, ColorPrimaries.BT2020, 9

    bars = np.array([(level,) * 3 for level in (0, grey, white, peak)] + [red])
    signal = np.rint(65535 * bars).astype(np.uint16).repeat(16, axis=0)[None].repeat(48, axis=0)
    frame = av.VideoFrame.from_ndarray(signal, format="rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range=ColorRange.MPEG)
    # x265 gives random decode timestamps to a video of under three frames.
    path = write_video(
        tmp_path / "video.mp4", [frame] * 4, codec="libx265", pix_fmt="yuv420p10le", prepare=label
    )
    black, grey, white, peak, red = np.asarray(first_picture(path), int)[24, 8::16]
    assert black.max() < 5
    assert grey == pytest.approx([110] * 3, abs=10)
    assert 215 < white.min() <= white.max() < peak.min()
    assert red[0] > 210
    assert red[1:].max() < 45
