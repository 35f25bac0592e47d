"""Read a video stream's packet headers into a table, without decoding."""

import math
from array import array
from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from av.buffer import Buffer
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from reelqa.video.container import read_packets
from reelqa.video.limits import check_frame_count

# Broadcast formats may restart their clock midway; FFmpeg takes a step this long for a restart too.
RESTARTING_FORMATS = frozenset({"mpegts", "mpeg"})
RESTART_S = 10
HIDDEN, CORRUPT, UNTIMED, TINY = 1, 2, 4, 8

_MISSING = -(2**63)
_KEYFRAME = np.dtype([(name, np.int64) for name in ("number", "timestamp", "position", "size")])
_LARGEST_UNCODED_MPEG4_FRAME = 19


@dataclass(frozen=True)
class PacketTable:
    """Nine bytes a packet, since ten hours have a million of them."""

    times_s: NDArray[np.float64]
    """Each packet's timestamp on the file's own clock, with gaps filled and restarts joined up."""
    flags: NDArray[np.uint8]
    keyframes: NDArray[np.void]
    durations: "tuple[array[int], array[float]]"
    """The packets at which the duration changes, and the seconds that it changes to."""
    step_s: float
    """The usual time between frames."""
    end_s: float
    """Where the longest stream ends, sound included."""

    def duration_s(self, packet_number: int) -> float:
        return self.durations[1][bisect_right(self.durations[0], packet_number) - 1]


def scan_packets(container: InputContainer, stream: VideoStream, path: Path) -> PacketTable:
    assert stream.time_base
    codec, index, format_name = stream.codec_context.name, stream.index, container.format.name
    numerator, denominator = float(stream.time_base.numerator), stream.time_base.denominator
    times_s, decode_times_s, flags, keyframes = array("d"), array("d"), array("B"), array("q")
    durations, last_duration = (array("q"), array("d")), None
    ends: dict[int, int] = {}

    def seconds(ticks: int | None) -> float:
        return math.nan if ticks is None else ticks * numerator / denominator

    for packet in read_packets(container, *container.streams):
        pts, dts, duration = packet.pts, packet.dts, packet.duration or 0
        if pts is not None:
            ends[packet.stream_index] = max(pts + duration, ends.get(packet.stream_index, _MISSING))
        if packet.stream_index != index:
            continue
        if packet.is_keyframe:
            # Formats seek by one timestamp or the other; the earlier of the two never lands too late.
            timestamp = next(ticks for ticks in (dts, pts, _MISSING) if ticks is not None)
            keyframes.extend((len(flags), timestamp, -1 if packet.pos is None else packet.pos, packet.size))
        if duration != last_duration:
            durations[0].append(len(flags))
            durations[1].append((last_duration := duration) * float(stream.time_base))
        # AVI stores no display times: the ones FFmpeg reports are guesses, often a frame late.
        times_s.append(seconds(dts if pts is None or format_name == "avi" else pts))
        if format_name in RESTARTING_FORMATS:
            decode_times_s.append(seconds(dts))
        flags.append(
            HIDDEN * (packet.is_discard or _is_reference_only(codec, packet))
            | CORRUPT * packet.is_corrupt
            | UNTIMED * (pts is None)
            | TINY * (packet.size <= _LARGEST_UNCODED_MPEG4_FRAME)
        )
        check_frame_count(path, len(flags))
    filled_s, step_s = _filled(np.frombuffer(times_s), stream)
    if decode_times_s:
        jumps = np.diff(decode_times_s, prepend=decode_times_s[0])
        filled_s += np.cumsum(np.where((jumps < 0) | (jumps > RESTART_S), step_s - jumps, 0))
    end_s = max(
        (end * float(container.streams[number].time_base or 0) for number, end in ends.items()), default=0.0
    )
    return PacketTable(
        filled_s,
        np.frombuffer(flags, np.uint8),
        np.frombuffer(keyframes, _KEYFRAME),
        durations,
        step_s,
        end_s,
    )


def _is_reference_only(codec: str, packet: Buffer) -> bool:
    """Whether a VP8 or VP9 packet has its show_frame bit off."""
    if codec not in ("vp8", "vp9"):
        return False
    data = memoryview(packet)
    if codec == "vp8":
        return not data[0] & 0x10
    is_superframe = data[-1] & 0xE0 == 0xC0
    header = data[0] << 1 if data[0] & 0x30 == 0x30 else data[0]  # Profile 3 has one more bit.
    return not is_superframe and not header & 0b1010  # show_existing_frame, show_frame


def _filled(times_s: NDArray[np.float64], stream: VideoStream) -> tuple[NDArray[np.float64], float]:
    """The times with none missing, and the usual step."""
    is_missing = np.isnan(times_s)
    step_s = None if is_missing.any() else _median_step(times_s)
    step_s = step_s or 1 / float(stream.codec_context.framerate or stream.guessed_rate or 25)
    if not is_missing.any():
        return times_s, step_s
    numbers, known = np.arange(len(times_s)), np.flatnonzero(~is_missing)
    if not len(known):
        return numbers.astype(np.float64) * step_s, step_s
    anchors = known[np.maximum(np.searchsorted(known, numbers, side="right") - 1, 0)]
    return times_s[anchors] + (numbers - anchors) * step_s, step_s


def _median_step(times_s: NDArray[np.float64]) -> float | None:
    steps = np.sort(times_s)
    steps = np.subtract(steps[1:], steps[:-1], out=steps[:-1])
    steps.sort()
    steps = steps[np.searchsorted(steps, 0, side="right") :]
    return float(np.median(steps, overwrite_input=True)) if len(steps) else None
