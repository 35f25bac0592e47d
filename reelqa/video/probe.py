"""Build a video's timeline, decoding only as much as it takes to be exact."""

import math
from array import array
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from reelqa.errors import VideoError
from reelqa.video.container import audio_stream, decode_packet, open_container, read_packets, video_stream
from reelqa.video.limits import check_duration, check_frame_count, check_size
from reelqa.video.packets import CORRUPT, HIDDEN, RESTARTING_FORMATS, TINY, UNTIMED, PacketTable, scan_packets
from reelqa.video.picture import orientation_of, upright_size
from reelqa.video.timeline import SEEK_POINT, Timeline

_ONE_FRAME_PER_PACKET = frozenset(
    {"h264", "hevc", "libdav1d", "vp8", "vp9", "vp6f", "flv", "h263", "mpeg4", "mpeg2video"}
    | {"prores", "dnxhd", "mjpeg", "dvvideo", "ffv1", "rawvideo", "gif"}
)
_STORES_DISPLAY_TIMES = frozenset({"mov", "matroska", "flv", "mpegts"})
_SAMPLE_PACKETS = 8
_LONG_SAMPLE_PACKETS = 120
_SMALLEST_STEP_S = 1e-6
# Stated lengths are rounded, and some formats do not say how long the last frame stays.
_LENGTH_SLACK_S = 0.5


def probe(path: Path) -> Timeline:
    """Read a video's timeline. Raises VideoError for a file that is no usable video."""
    with open_container(path) as container:
        stream = video_stream(container, path)
        format_name = container.format.name.split(",")[0]
        stated_s = _stated_length_s(container, stream, format_name)
        check_size(path, stream.codec_context.width, stream.codec_context.height)
        check_duration(path, stated_s)
        check_frame_count(path, stream.frames)
        table = scan_packets(container, stream, path)
        if not len(table.flags):
            raise _no_frames(path)
        start_s = math.inf if container.start_time is None else container.start_time / av.time_base
        # These formats state where playback ends; the others, how long it lasts.
        counted_from_s = 0 if format_name in ("matroska", "flv", "asf") else start_s
        ends_early = stated_s > table.end_s - min(counted_from_s, table.times_s.min()) + max(
            _LENGTH_SLACK_S, 2 * table.step_s
        )
        ends_in_packet = bool(table.flags[-1] & CORRUPT) or _ends_in_transport_packet(path, format_name)
        reorder_depth = stream.codec_context.reorder_depth
        codec = stream.codec_context.name
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        has_audio = audio_stream(container) is not None

    whole_packets = len(table.flags) - ends_in_packet
    order, first_frame = _display_order(path, table, whole_packets, format_name, codec, reorder_depth > 0)
    if first_frame is None:
        raise _no_frames(path)
    times_s = table.times_s[order]
    times_s.sort()
    if ends_early or ends_in_packet:
        # Frames that belong between the last few may be lost, which would shift their indices.
        kept = max(1, len(order) - reorder_depth)
        order, times_s = order[:kept], times_s[:kept]

    origin_s = start_s if start_s < times_s[0] - _SMALLEST_STEP_S else float(times_s[0])
    times_s -= origin_s
    times_s = _strictly_ascending(times_s)
    # An AVI packet claims one tick, however long it stays on screen.
    last_frame_s = 0 if format_name == "avi" else table.duration_s(int(order[-1]))
    duration_s = float(times_s[-1] + (last_frame_s if last_frame_s > 0 else table.step_s))
    check_duration(path, duration_s)
    rotation, mirrored = orientation_of(first_frame)
    width, height = upright_size(first_frame, pixel_aspect, rotation)
    check_size(path, width, height)

    damage = None
    if ends_early or ends_in_packet:
        of_stated = f" of {stated_s:.1f} s" if stated_s > duration_s else ""
        damage = f"The file is cut off: the first {duration_s:.1f} s{of_stated} are readable."
    elif corrupt := np.count_nonzero(table.flags & CORRUPT):
        damage = f"The file is damaged in {corrupt} of its {len(order)} frames."
    return Timeline(
        times_s=times_s,
        duration_s=duration_s,
        width=width,
        height=height,
        has_audio=has_audio,
        damage=damage,
        origin_s=origin_s,
        rotation=rotation,
        mirrored=mirrored,
        pixel_aspect=pixel_aspect,
        packet_numbers=order,
        seek_points=_seek_points(table, order),
    )


def _no_frames(path: Path) -> VideoError:
    return VideoError(
        f"{path} has no frame that can be decoded: it is damaged, cut off or encrypted. "
        "Copy or download it again."
    )


def _stated_length_s(container: InputContainer, stream: VideoStream, format_name: str) -> float:
    if format_name in RESTARTING_FORMATS:
        return 0  # They state none, and FFmpeg's estimate is wrong when the clock restarts.
    if format_name == "avi":
        # FFmpeg shortens a cut-off AVI's duration to fit. One written to a pipe has a placeholder count.
        return stream.frames * float(stream.time_base or 0) if stream.frames < 2**30 else 0
    return (container.duration or 0) / av.time_base


def _ends_in_transport_packet(path: Path, format_name: str) -> bool:
    return format_name == "mpegts" and all(path.stat().st_size % size for size in (188, 192, 204))


def _display_order(
    path: Path, table: PacketTable, packet_count: int, format_name: str, codec: str, reorders: bool
) -> tuple[NDArray[np.int32], av.VideoFrame | None]:
    """The packet number of each frame, and the first frame.

    Timestamps give the order if the format can be trusted and the decoder agrees on the opening frames.
    """
    if codec in _ONE_FRAME_PER_PACKET:
        order, sample_end = _stated_order(table, packet_count, format_name, codec, reorders)
        if len(order):
            decoded, first_frame = _decode_order(path, sample_end)
            if np.array_equal(decoded, order[order < sample_end]):
                return order, first_frame
    return _decode_order(path, packet_count)


def _stated_order(
    table: PacketTable, packet_count: int, format_name: str, codec: str, reorders: bool
) -> tuple[NDArray[np.int32], int]:
    """Empty if the timestamps cannot be trusted. Also how many packets to decode as a check."""
    flags, times_s = table.flags[:packet_count], table.times_s[:packet_count]
    untrusted = np.empty(0, np.int32), 0
    first_key = int(table.keyframes["number"].min(initial=packet_count))
    has_placeholders = codec == "mpeg4" and (flags & TINY).any()
    if first_key == packet_count or has_placeholders:
        return untrusted
    is_shown = (flags & HIDDEN == 0) & (times_s >= times_s[first_key])
    is_shown[:first_key] = False
    if not is_shown.any():
        return untrusted
    order = np.argsort(times_s, kind="stable").astype(np.int32)
    order = order[is_shown[order]]
    in_file_order, times_s = (order[1:] > order[:-1]).all(), times_s[order]
    has_display_times = (
        format_name in _STORES_DISPLAY_TIMES
        and not (flags & UNTIMED).any()
        and (times_s[1:] != times_s[:-1]).all()
    )
    if not (has_display_times if reorders else in_file_order):
        return untrusted
    # A reordering codec with timestamps in file order has either no B-frames or false timestamps.
    sample = _LONG_SAMPLE_PACKETS if reorders and in_file_order else _SAMPLE_PACKETS
    return order, min(int(order.min()) + sample, packet_count)


def _decode_order(path: Path, packet_count: int) -> tuple[NDArray[np.int32], av.VideoFrame | None]:
    numbers = array("i")
    first_frame = None
    with open_container(path) as container:
        stream = video_stream(container, path)
        packets = islice(read_packets(container, stream), packet_count)
        for number, packet in enumerate(chain(packets, [None])):
            for frame in decode_packet(stream, packet, number):
                if frame.pts is not None:
                    numbers.append(frame.pts)
                    first_frame = first_frame or frame
    order = np.array(numbers, dtype=np.int32)
    # A decoder may repeat a frame when it is drained.
    return order[np.sort(np.unique(order, return_index=True)[1])], first_frame


def _strictly_ascending(times_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Move frames that share a timestamp just apart, so that each has a time of its own."""
    if (np.diff(times_s) >= _SMALLEST_STEP_S).all():
        return times_s
    ramp = np.arange(len(times_s)) * _SMALLEST_STEP_S
    return np.asarray(np.maximum.accumulate(times_s - ramp) + ramp)


def _seek_points(table: PacketTable, order: NDArray[np.int32]) -> NDArray[np.void]:
    # An edit list can play a packet twice, and then its position does not say where a seek landed.
    positions, counts = np.unique(table.keyframes["position"], return_counts=True)
    usable = table.keyframes[
        np.isin(table.keyframes["position"], positions[(counts == 1) & (positions >= 0)])
    ]
    is_usable = np.zeros(len(table.flags), bool)
    is_usable[usable["number"]] = True
    frame_indices = np.flatnonzero(is_usable[order])
    keyframes = usable[np.searchsorted(usable["number"], order[frame_indices])]
    points = np.empty(len(keyframes), SEEK_POINT)
    points["frame_index"] = frame_indices
    for name in ("timestamp", "position", "size"):
        points[name] = keyframes[name]
    return points
