"""Cut a span out of a video as an MP4 that browsers play."""

import heapq
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc
from PIL import ImageOps

from reelqa.errors import UsageError, VideoError
from reelqa.video.decode import read_frames
from reelqa.video.sound import read_sound
from reelqa.video.timeline import Timeline

MAX_SIDE = 1920
_TICK = Fraction(1, 90_000)
_SAMPLE_RATE = 48_000


def cut_clip(path: Path, timeline: Timeline, start_s: float, end_s: float, destination: Path) -> None:
    """Write what plays from `start_s` to `end_s` as H.264 and AAC. The span is clamped to the video."""
    start_s, end_s = max(start_s, 0), min(end_s, timeline.duration_s)
    if not start_s < end_s:
        raise UsageError(
            f"That span holds nothing of {path}. Give a start before the end, "
            f"within 0 to {timeline.duration_s:.2f} s."
        )
    if destination.exists() and path.exists() and destination.samefile(path):
        raise UsageError(f"The clip would overwrite its source, {path}. Choose another destination.")
    try:
        # A failure must leave neither half a clip nor a damaged older one.
        with tempfile.TemporaryDirectory(prefix=".clip-", dir=destination.parent) as folder:
            draft = Path(folder).absolute() / "clip.mp4"
            _encode(path, timeline, start_s, end_s, draft)
            draft.replace(destination)
    except (OSError, av.FFmpegError) as error:
        raise VideoError(
            f"The clip cannot be written to {destination} ({error.strerror}). "
            "Choose a file in a folder that exists, is writable and has room."
        ) from error


def _encode(path: Path, timeline: Timeline, start_s: float, end_s: float, draft: Path) -> None:
    shrink = min(1, MAX_SIDE / max(timeline.width, timeline.height))
    # 4:2:0 video needs even sides.
    width, height = (max(2, round(side * shrink) // 2 * 2) for side in (timeline.width, timeline.height))
    with (
        av.open(str(draft), "w", format="mp4", container_options={"movflags": "+faststart"}) as output,
        closing(_pictures(path, timeline, start_s, end_s, width, height)) as pictures,
        closing(_sound(path, timeline, start_s, end_s)) as sound,
    ):
        # Without B-frames, packets leave the encoder in display order and the clip's length is exact.
        video = output.add_stream("libx264", options={"preset": "veryfast", "crf": "20", "bf": "0"})
        assert isinstance(video, av.VideoStream)
        context = video.codec_context
        context.width, context.height, context.pix_fmt = width, height, "yuv420p"
        context.time_base = video.time_base = _TICK
        context.framerate = Fraction(min(240, max(1, round(timeline.frame_count / timeline.duration_s))))
        context.colorspace, context.color_range = Colorspace.ITU709, ColorRange.MPEG
        context.color_primaries, context.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        audio = output.add_stream("aac", _SAMPLE_RATE, layout="stereo") if timeline.has_audio else None
        end_tick = round((end_s - start_s) / _TICK)

        def write_pictures(frame: av.VideoFrame | None) -> None:
            for packet in video.encode(frame):
                # The muxer uses only the last packet's duration, and takes the others from timestamps.
                packet.duration = max(1, min(end_tick - (packet.pts or 0), 2**30))
                output.mux(packet)

        frames: Iterator[av.VideoFrame | av.AudioFrame]
        frames = iter(heapq.merge(pictures, sound, key=lambda frame: frame.time or 0))
        for frame in frames:
            if isinstance(frame, av.VideoFrame):
                write_pictures(frame)
            elif audio:
                output.mux(audio.encode(frame))
        write_pictures(None)
        if audio:
            output.mux(audio.encode(None))


def _pictures(
    path: Path, timeline: Timeline, start_s: float, end_s: float, width: int, height: int
) -> Generator[av.VideoFrame]:
    first = timeline.index_at(start_s)
    stop = max(first + 1, int(np.searchsorted(timeline.times_s, end_s)))
    tick = -1
    for frame_index, picture in read_frames(path, timeline, range(first, stop), MAX_SIDE):
        if abs(picture.width - width) > 1 or abs(picture.height - height) > 1:
            picture = ImageOps.pad(picture, (width, height))
        frame = av.VideoFrame.from_ndarray(np.asarray(picture)[:height, :width]).reformat(
            width, height, "yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )
        offset_s = 0 if frame_index == first else timeline.time_of(frame_index) - start_s
        tick = max(tick + 1, round(offset_s / _TICK))
        frame.pts, frame.time_base = tick, _TICK
        yield frame


def _sound(path: Path, timeline: Timeline, start_s: float, end_s: float) -> Generator[av.AudioFrame]:
    written = 0
    for samples in read_sound(path, timeline, start_s, end_s, _SAMPLE_RATE, "stereo"):
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), format="fltp", layout="stereo")
        frame.sample_rate, frame.time_base, frame.pts = _SAMPLE_RATE, Fraction(1, _SAMPLE_RATE), written
        written += frame.samples
        yield frame
