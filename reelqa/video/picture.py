"""Turn a decoded frame into the picture a viewer sees: upright RGB with square pixels."""

import math
from functools import cache

import av
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from reelqa.video.timeline import Timeline

_TURNS = {90: Image.Transpose.ROTATE_90, 180: Image.Transpose.ROTATE_180, 270: Image.Transpose.ROTATE_270}
_HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
_REFERENCE_WHITE_NITS = 203
# Light up to this share of reference white is kept as it is; brighter light is squeezed into the rest.
_KNEE = 0.5
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def orientation_of(frame: av.VideoFrame) -> tuple[int, bool]:
    """Quarter turns in degrees counter-clockwise, and whether to mirror first."""
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    if matrix is None:
        return 0, False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    mirrored = a * d < b * c
    if mirrored:
        a, b = -a, -b
    return round(-math.degrees(math.atan2(b, a)) / 90) % 4 * 90, mirrored


def upright_size(frame: av.VideoFrame, pixel_aspect: float, rotation: int) -> tuple[int, int]:
    width = max(1, round(frame.width * pixel_aspect))
    return (frame.height, width) if rotation % 180 else (width, frame.height)


def to_picture(
    frame: av.VideoFrame, timeline: Timeline, max_side: int | None, scaler: VideoReformatter
) -> Image.Image:
    size = upright_size(frame, timeline.pixel_aspect, rotation=0)
    shrink = min(1, max_side / max(size)) if max_side else 1
    width, height = (max(1, round(side * shrink)) for side in size)
    is_hdr = frame.color_trc in _HDR_TRANSFERS
    # Starting the scaler's threads costs more than they save on one frame.
    rgb = scaler.reformat(
        frame, width, height, "rgb48le" if is_hdr else "rgb24", interpolation="BICUBIC", threads=1
    ).to_ndarray()
    picture = Image.fromarray(_tone_map(rgb, frame) if is_hdr else rgb)
    if timeline.mirrored:
        picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return picture.transpose(_TURNS[timeline.rotation]) if timeline.rotation else picture


def _tone_map(codes: NDArray[np.generic], frame: av.VideoFrame) -> NDArray[np.uint8]:
    light = _light_of_codes(frame.color_trc).take(codes.astype(np.intp))
    if frame.color_primaries != ColorPrimaries.BT709:
        light = np.maximum(light @ _BT2020_TO_BT709.T, 0)
    # One gain for all three channels keeps the hue of highlights.
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], _KNEE))
    excess = peak - _KNEE
    light *= ((_KNEE + (1 - _KNEE) * excess / (excess + 1 - _KNEE)) / peak)[..., None]
    return np.rint(255 * light ** (1 / 2.4)).astype(np.uint8)


@cache
def _light_of_codes(transfer: int) -> NDArray[np.float32]:
    """Display light for each 16-bit code, with reference white at 1 (ITU-R BT.2100)."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == ColorTrc.SMPTE2084:
        root = signal ** (1 / 78.84375)
        nits = 10000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return np.asarray(nits / _REFERENCE_WHITE_NITS, np.float32)
