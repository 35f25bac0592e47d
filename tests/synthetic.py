"""Small videos with a known picture at each time.

write_video(folder / "count.mp4", 30)          frame n shows the number n; `number_in` reads it back
write_video(folder / "scenes.mp4", scenes(("red", 2), ("blue", 3)))     2 s of red, then 3 s of blue
"""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

SIZE = (64, 48)
FPS = 10
SAMPLE_RATE = 48_000
_MILLISECOND = Fraction(1, 1000)
_GRID = (4, 3)

# A keyframe every 12 frames and a fixed pattern of B-frames, whatever the pictures are.
_OPTIONS = {
    "libx264": {"preset": "veryfast", "x264-params": "keyint=12:scenecut=0:bframes=3:b-adapt=0"},
    "libx265": {"preset": "ultrafast", "x265-params": "keyint=12:min-keyint=12:scenecut=0:log-level=none"},
    "libvpx": {"g": "12", "cpu-used": "8"},
    "libvpx-vp9": {"g": "12", "cpu-used": "8"},
    "libsvtav1": {"g": "12", "preset": "10"},
    "mpeg4": {"g": "12", "bf": "2", "sc_threshold": "1000000000"},
    "mpeg2video": {"g": "12", "bf": "2", "sc_threshold": "1000000000"},
}


def numbered_picture(number, size=SIZE):
    """A grid with a red top left cell, a blue bottom right one and ten bits in black and white between."""
    bits = [(255 * (number >> bit & 1),) * 3 for bit in range(10)]
    grid = Image.new("RGB", _GRID)
    grid.putdata([(255, 0, 0), *bits, (0, 0, 255)])
    return grid.resize(size, Image.Resampling.NEAREST)


def number_in(picture):
    """The number that a `numbered_picture` shows. Fails if it is turned, mirrored or smeared."""
    cells = np.asarray(picture.resize(_GRID, Image.Resampling.NEAREST), int).reshape(-1, 3)
    number = sum(int(cell.mean() > 127) << bit for bit, cell in enumerate(cells[1:-1]))
    expected = np.asarray(numbered_picture(number, _GRID), int).reshape(-1, 3)
    assert np.abs(cells - expected).max() < 60, f"not an upright numbered picture: {cells.tolist()}"
    return number


def scenes(*colours_and_seconds, fps=FPS, size=SIZE):
    """Pictures for `write_video`: each plain colour for its number of seconds."""
    return [
        Image.new("RGB", size, colour)
        for colour, seconds in colours_and_seconds
        for _ in range(round(seconds * fps))
    ]


def write_video(
    path,
    pictures=30,
    *,
    fps=FPS,
    size=SIZE,
    times_s=None,
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    container=None,
    container_options=None,
    sound_s=None,
    prepare=None,
):
    """Write `pictures` (PIL images, av frames or a count of numbered ones) and return the path.

    `sound_s` is the (start, end) of a sound track whose pitch is `pitch_at(time)`.
    `prepare(output, stream)` may change the file or its video stream before anything is written.
    """
    if isinstance(pictures, int):
        pictures = [numbered_picture(number, size) for number in range(pictures)]
    tick = Fraction(1, fps) if times_s is None else _MILLISECOND
    ticks = range(len(pictures)) if times_s is None else [round(time_s / tick) for time_s in times_s]
    with av.open(str(path), "w", format=container, container_options=container_options or {}) as output:
        stream = output.add_stream(codec, fps, options={**_OPTIONS.get(codec, {}), **(options or {})})
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = pictures[0].width, pictures[0].height, pix_fmt
        context.time_base, context.thread_count = tick, 1
        audio = output.add_stream("aac", SAMPLE_RATE, layout="mono") if sound_s else None
        if prepare:
            prepare(output, stream)
        packets = []
        for pts, picture in zip(ticks, pictures, strict=True):
            frame = av.VideoFrame.from_image(picture) if isinstance(picture, Image.Image) else picture
            frame.pts, frame.time_base = pts, tick
            packets += stream.encode(frame)
        packets += stream.encode(None)
        for packet in packets:
            packet.duration = round(1 / (fps * tick))
        if audio:
            packets += [*audio.encode(_tones(*sound_s)), *audio.encode(None)]
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def pitch_at(time_s):
    """In hertz: a step higher each second."""
    return 400 + 200 * np.floor(time_s)


def _tones(start_s, end_s):
    times_s = np.arange(round(start_s * SAMPLE_RATE), round(end_s * SAMPLE_RATE)) / SAMPLE_RATE
    samples = 0.5 * np.sin(2 * np.pi * pitch_at(times_s) * times_s)
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), format="fltp", layout="mono")
    frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
    frame.pts = round(start_s * SAMPLE_RATE)
    return frame
