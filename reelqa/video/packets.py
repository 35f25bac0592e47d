"""Read a video stream's packet headers into a table, without decoding."""

from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from av.buffer import Buffer
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from reelqa.video.container import read_packets
from reelqa.video.limits import check_frame_count

MISSING = -(2**63)
_COLUMNS = ("pts", "dts", "duration", "position", "size", "keyframe", "hidden", "corrupt")
# Broadcast formats may restart their clock midway; FFmpeg takes a step this long for a restart too.
RESTARTING_FORMATS = frozenset({"mpegts", "mpeg"})
RESTART_S = 10


@dataclass(frozen=True)
class PacketTable:
    rows: NDArray[np.void]
    """One row per packet in file order, with the fields of `_COLUMNS`."""
    times_s: NDArray[np.float64]
    """Each packet's timestamp on the file's own clock, with gaps filled and restarts joined up."""
    step_s: float
    """The usual time between frames."""
    end_s: float
    """Where the longest stream ends, sound included."""


def scan_packets(container: InputContainer, stream: VideoStream, path: Path) -> PacketTable:
    values = array("q")
    codec, index = stream.codec_context.name, stream.index
    ends: dict[int, int] = {}
    for packet in read_packets(container, *container.streams):
        pts, dts, duration = packet.pts, packet.dts, packet.duration or 0
        if pts is not None:
            ends[packet.stream_index] = max(pts + duration, ends.get(packet.stream_index, MISSING))
        if packet.stream_index != index:
            continue
        values.extend(
            (
                MISSING if pts is None else pts,
                MISSING if dts is None else dts,
                duration,
                MISSING if packet.pos is None else packet.pos,
                packet.size,
                packet.is_keyframe,
                packet.is_discard or _is_reference_only(codec, packet),
                packet.is_corrupt,
            )
        )
        check_frame_count(path, len(values) // len(_COLUMNS))
    rows = np.frombuffer(values, dtype=[(name, np.int64) for name in _COLUMNS])
    times_s, step_s = _packet_times(rows, stream, container.format.name)
    end_s = max(
        (end * float(container.streams[number].time_base or 0) for number, end in ends.items()), default=0.0
    )
    return PacketTable(rows, times_s, step_s, end_s)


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


def _packet_times(
    rows: NDArray[np.void], stream: VideoStream, format_name: str
) -> tuple[NDArray[np.float64], float]:
    tick = stream.time_base
    assert tick

    def seconds(column: str) -> NDArray[np.float64]:
        ticks = rows[column]
        return np.where(ticks == MISSING, np.nan, ticks * float(tick.numerator) / tick.denominator)

    decode_times = seconds("dts")
    # AVI stores no display times: the ones FFmpeg reports are guesses, often a frame late.
    times = decode_times if format_name == "avi" else seconds("pts")
    times = np.where(np.isnan(times), decode_times, times)
    known = np.flatnonzero(~np.isnan(times))
    steps = np.diff(np.unique(times[known]))
    if len(known) == len(times) and len(steps):
        step_s = float(np.median(steps))
    else:
        step_s = 1 / float(stream.codec_context.framerate or stream.guessed_rate or 25)
    if not len(known):
        return np.arange(len(rows), dtype=np.float64) * step_s, step_s
    numbers = np.arange(len(rows))
    anchors = known[np.maximum(np.searchsorted(known, numbers, side="right") - 1, 0)]
    times = times[anchors] + (numbers - anchors) * step_s
    if format_name in RESTARTING_FORMATS:
        jumps = np.diff(decode_times, prepend=decode_times[0])
        times += np.cumsum(np.where((jumps < 0) | (jumps > RESTART_S), step_s - jumps, 0))
    return times, step_s
