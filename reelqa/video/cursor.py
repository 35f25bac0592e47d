"""A position in a video stream's packets that can be moved to an exact packet."""

from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.stream import Discard
from av.video.stream import VideoStream

from reelqa.video.container import decode_packet, open_container, read_packets, video_stream
from reelqa.video.timeline import Timeline

# Reading past this many packets without decoding them costs about as much as a seek.
_SEEK_COST_PACKETS = 64


class PacketCursor:
    """Hands out packets with their numbers. A seek is believed only once a known keyframe turns up."""

    def __init__(self, path: Path, timeline: Timeline) -> None:
        self._path = path
        self._timeline = timeline
        self._seeks_work = True
        self._opened = ExitStack()
        self._open()

    def _open(self) -> None:
        self._container = self._opened.enter_context(open_container(self._path))
        self.stream = video_stream(self._container, self._path)
        for other in self._container.streams:
            if other.index != self.stream.index:
                other.discard = Discard.all
        self._packets = read_packets(self._container, self.stream)
        self.next_number = 0

    def close(self) -> None:
        self._opened.close()

    def take(self) -> "av.Packet[VideoStream] | None":
        self.next_number += 1
        return next(self._packets, None)

    def rewind(self) -> None:
        # Seeking to the start is not exact with edit lists or a first frame that is no keyframe.
        self.close()
        self._open()

    def move_to(self, seek_point: int) -> None:
        """Make a keyframe the next packet, with the decoder emptied."""
        point = self._timeline.seek_points[seek_point]
        number = int(self._timeline.packet_numbers[point["frame_index"]])
        if self._seeks_work and not 0 <= number - self.next_number <= _SEEK_COST_PACKETS:
            self._read_headers(number)
            self._seeks_work = self._seek(int(point["timestamp"]), number)
            if not self._seeks_work:
                self.rewind()
        if number < self.next_number:
            self.rewind()
        self._read_headers(number)
        for _ in islice(self._packets, number - self.next_number):
            pass
        self.next_number = number
        self.stream.codec_context.flush_buffers()

    def _read_headers(self, destination: int) -> None:
        """Let the decoder see the first packet, which may hold settings that no later keyframe repeats."""
        if self.next_number == 0 < destination:
            decode_packet(self.stream, self.take())
            decode_packet(self.stream, None)

    def _seek(self, timestamp: int, number: int) -> bool:
        """Land on a keyframe at or before packet `number`."""
        points = self._timeline.seek_points
        try:
            self._container.seek(timestamp, stream=self.stream)
        except av.FFmpegError:
            return False
        packets = read_packets(self._container, self.stream)
        for packet in packets:
            if not packet.is_keyframe:
                continue
            for match in np.flatnonzero(points["position"] == packet.pos):
                self.next_number = int(self._timeline.packet_numbers[points["frame_index"][match]])
                self._packets = chain([packet], packets)
                return self.next_number <= number and bool(points["size"][match] == packet.size)
        return False
