"""Read a video's sound on the same clock as its frames."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from numpy.typing import NDArray

from reelqa.video.container import audio_stream, open_container, read_packets
from reelqa.video.packets import RESTART_S, RESTARTING_FORMATS
from reelqa.video.timeline import Timeline

# Audio decoders need a run-up after a seek.
_LEAD_IN_S = 1
# Timestamps are rounded, so a smaller gap or overlap between two blocks is not a real one.
_JITTER_S = 0.02


def read_sound(
    path: Path, timeline: Timeline, start_s: float, end_s: float, sample_rate: int, layout: str
) -> Iterator[NDArray[np.float32]]:
    """Blocks of (channels, samples) that follow one another from `start_s`, with silence in any gaps.

    They stop at `end_s` or where the sound does. A video without sound gives none.
    """
    with open_container(path) as container:
        stream = audio_stream(container)
        if stream is None:
            return
        # Where the clock may restart, a timestamp does not name one place in the file.
        may_restart = container.format.name in RESTARTING_FORMATS
        if start_s > _LEAD_IN_S and not may_restart:
            # If the file cannot seek, reading from its start gives the same samples.
            with suppress(av.FFmpegError):
                container.seek(int((timeline.origin_s + start_s - _LEAD_IN_S) * av.time_base))
        written, total = 0, (end_s - start_s) * sample_rate
        for time_s, samples in _blocks(container, stream, sample_rate, layout, may_restart):
            gap = round((time_s - timeline.origin_s - start_s) * sample_rate) - written
            if written and abs(gap) < _JITTER_S * sample_rate:
                gap = 0
            silences = (
                np.zeros((len(samples), min(sample_rate, gap - done)), np.float32)
                for done in range(0, gap, sample_rate)
            )
            for block in chain(silences, [samples[:, max(0, -gap) :]]):
                count = round(min(block.shape[1], total - written))
                if count > 0:
                    written += count
                    yield block[:, :count]
                if total - written <= 0.5:
                    return


def _blocks(
    container: InputContainer, stream: AudioStream, sample_rate: int, layout: str, may_restart: bool
) -> Iterator[tuple[float, NDArray[np.float32]]]:
    """Resampled blocks with their times on the file's clock."""
    next_s, shift_s = None, 0.0
    # A resampler takes one input format only, and broadcasts change theirs midway.
    for _, frames in groupby(
        _frames(container, stream), lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)
    ):
        resampler = av.AudioResampler("fltp", layout, sample_rate)
        for frame in chain(frames, [None]):
            for block in resampler.resample(frame):
                time_s = (next_s or 0) if block.time is None else block.time + shift_s
                if may_restart and next_s is not None and not -1 < time_s - next_s < RESTART_S:
                    shift_s, time_s = shift_s + next_s - time_s, next_s
                next_s = time_s + block.samples / sample_rate
                yield time_s, np.asarray(block.to_ndarray(), np.float32)


def _frames(container: InputContainer, stream: AudioStream) -> Iterator[av.AudioFrame]:
    for packet in chain(read_packets(container, stream), [None]):
        # A damaged packet leaves a gap, which becomes silence.
        with suppress(av.FFmpegError):
            yield from stream.codec_context.decode(packet)
