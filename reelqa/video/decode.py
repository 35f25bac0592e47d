"""Read exact frames. A frame's pixels never depend on which frames were read before it."""

import threading
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from reelqa.errors import UsageError, VideoError
from reelqa.video.container import decode_packet
from reelqa.video.cursor import PacketCursor
from reelqa.video.picture import to_picture
from reelqa.video.timeline import Timeline

_START = -1
"""The seek point that stands for the start of the file."""
_LAST_PROGRESSIVE_FIELD_ORDER = 1


def read_frames(
    path: Path, timeline: Timeline, frame_indices: Iterable[int], max_side: int | None = None
) -> Iterator[tuple[int, Image.Image]]:
    """Yield each wanted frame once, in ascending order, shrunk to fit `max_side`."""
    wanted = sorted({int(frame_index) for frame_index in frame_indices})
    for frame_index in wanted[:1] + wanted[-1:]:
        timeline.check_index(frame_index)
    with FrameReader(path, timeline) as reader:
        for frame_index in wanted:
            yield frame_index, reader.read(frame_index, max_side)


class FrameReader:
    """Reads single frames, from any thread. The file opens on a read and stays open until `close`."""

    def __init__(self, path: Path, timeline: Timeline) -> None:
        self._path = path
        self._timeline = timeline
        self._lock = threading.Lock()
        self._decoder: _Decoder | None = None

    def read(self, frame_index: int, max_side: int | None = None) -> Image.Image:
        self._timeline.check_index(frame_index)
        if max_side is not None and max_side < 1:
            raise UsageError(f"max_side is {max_side}. Use 1 or more, or None for the full size.")
        with self._lock:
            try:
                self._decoder = self._decoder or _Decoder(self._path, self._timeline)
                frame = self._decoder.frame_at(frame_index)
                return to_picture(frame, self._timeline, max_side, self._decoder.scaler)
            except BaseException as error:
                # An interrupted decoder no longer knows its place.
                self._release()
                if isinstance(error, av.FFmpegError):
                    raise _undecodable(self._path, frame_index) from error
                raise

    def close(self) -> None:
        with self._lock:
            self._release()

    def _release(self) -> None:
        if self._decoder:
            self._decoder.close()
        self._decoder = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Decoder:
    """Reaches a frame by decoding on, or from the keyframe before it if that lies ahead."""

    def __init__(self, path: Path, timeline: Timeline) -> None:
        self._path = path
        self._timeline = timeline
        self._cursor = PacketCursor(path, timeline)
        # PyAV's objects form cycles, so the file would stay open until the next garbage collection.
        self.close = weakref.finalize(self, self._cursor.close)
        self.scaler = VideoReformatter()
        self._may_skip = _can_skip_unreferenced_frames(self._cursor.stream)
        self._frame_of_packet = np.full(timeline.packet_numbers.max() + 1, -1, np.int32)
        self._frame_of_packet[timeline.packet_numbers] = np.arange(timeline.frame_count, dtype=np.int32)
        self._keyframes = np.ascontiguousarray(timeline.seek_points["frame_index"])
        self._false_keyframes: set[int] = set()
        self._forget_frames()

    def _forget_frames(self) -> None:
        self._ready: deque[tuple[int, av.VideoFrame]] = deque()
        self._latest: tuple[int, av.VideoFrame] | None = None
        self._drained = False
        self._complete_from = 0
        """No frame from this index on has been skipped or passed."""

    def frame_at(self, frame_index: int) -> av.VideoFrame:
        point = self._seek_point_for(frame_index)
        keyframe_ahead = (
            point != _START
            and self._timeline.packet_numbers[self._keyframes[point]] > self._cursor.next_number
        )
        if keyframe_ahead or frame_index < self._complete_from:
            self._restart(frame_index)
        self._advance(frame_index, self._may_skip)
        if self._may_skip and not (self._latest and self._latest[0] == frame_index):
            # The frame is damaged. Like a player, show the one before it, which may have been skipped.
            self._restart(frame_index)
            self._advance(frame_index, skip=False)
            self._may_skip = False
        # Past the end of what decodes, the file is no longer the one that was probed.
        if self._latest is None or (self._cursor_ended_early() and self._latest[0] != frame_index):
            raise _undecodable(self._path, frame_index)
        return self._latest[1]

    def _cursor_ended_early(self) -> bool:
        return self._drained and self._cursor.next_number <= len(self._frame_of_packet)

    def _seek_point_for(self, frame_index: int) -> int:
        point = int(np.searchsorted(self._keyframes, frame_index, side="right")) - 1
        while point in self._false_keyframes:
            point -= 1
        return _START if point == _START or self._keyframes[point] == 0 else point

    def _restart(self, frame_index: int) -> None:
        """Begin again at the last keyframe up to `frame_index` that really decodes on its own."""
        while (point := self._seek_point_for(frame_index)) != _START:
            keyframe_index = int(self._keyframes[point])
            self._cursor.move_to(point)
            self._forget_frames()
            self._advance(keyframe_index, skip=False)
            if self._latest and self._latest[0] == keyframe_index and _is_intra(self._latest[1]):
                return
            self._false_keyframes.add(point)
        self._cursor.rewind()
        self._forget_frames()

    def _advance(self, frame_index: int, skip: bool) -> None:
        """Decode until `_latest` is that frame, or the last one before it that exists."""
        self._complete_from = frame_index
        while not (self._latest and self._latest[0] == frame_index):
            if self._ready:
                if self._ready[0][0] > frame_index:
                    return
                self._latest = self._ready.popleft()
            elif self._drained:
                return
            else:
                self._feed(skip_before=frame_index if skip else 0)

    def _feed(self, skip_before: int) -> None:
        number = self._cursor.next_number
        packet = self._cursor.take()
        self._drained = packet is None
        stream = self._cursor.stream
        stream.codec_context.skip_frame = "NONREF" if 0 <= self._index_of(number) < skip_before else "DEFAULT"
        for frame in decode_packet(stream, packet, number):
            if (frame_index := self._index_of(frame.pts)) >= 0:
                self._ready.append((frame_index, frame))

    def _index_of(self, packet_number: int | None) -> int:
        if packet_number is None or packet_number >= len(self._frame_of_packet):
            return -1
        return int(self._frame_of_packet[packet_number])


def _is_intra(frame: av.VideoFrame) -> bool:
    return frame.pict_type in (PictureType.I, PictureType.NONE)


def _can_skip_unreferenced_frames(stream: VideoStream) -> bool:
    context = stream.codec_context
    if context.name == "hevc":
        # With several temporal layers, a "non-reference" frame may be referenced from a higher layer.
        header = context.extradata or b""
        return len(header) > 21 and header[0] == 1 and header[21] >> 3 & 7 == 1
    # An interlaced frame may span two packets.
    return context.name == "h264" and context.field_order <= _LAST_PROGRESSIVE_FIELD_ORDER


def _undecodable(path: Path, frame_index: int) -> VideoError:
    return VideoError(
        f"Frame {frame_index} of {path} cannot be decoded: the file is damaged or has just changed. "
        "Copy or download it again."
    )
