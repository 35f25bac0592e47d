import random

import av
import pytest

from reelqa.video.decode import FrameReader, read_frames
from reelqa.video.probe import probe
from reelqa.video.timeline import Timeline
from tests.synthetic import FPS, number_in


def assert_plays(path, numbers, times_s=None):
    """Frame n shows numbers[n] at times_s[n], with the same pixels in whatever order it is read."""
    numbers = list(numbers)
    times_s = [index / FPS for index in range(len(numbers))] if times_s is None else times_s
    timeline = Timeline.from_bytes(probe(path).to_bytes())
    assert timeline.times_s.tolist() == pytest.approx(times_s, abs=1e-3)
    pictures = dict(read_frames(path, timeline, range(timeline.frame_count)))
    assert [number_in(picture) for picture in pictures.values()] == numbers
    assert pictures[0].size == (timeline.width, timeline.height)
    count = len(numbers)
    with FrameReader(path, timeline) as reader:
        for index in [count - 1, *range(0, count, 5), *random.Random(0).sample(range(count), min(count, 15))]:
            assert reader.read(index).tobytes() == pictures[index].tobytes(), f"frame {index}"
    return timeline


def remux(source, destination, change, **open_arguments):
    """Copy a video stream, writing the packets that `change(packets)` returns."""
    with av.open(str(source)) as original, av.open(str(destination), "w", **open_arguments) as output:
        stream = output.add_stream_from_template(original.streams.video[0])
        for packet in change([packet for packet in original.demux(video=0) if packet.size]):
            packet.stream = stream
            output.mux(packet)
    return destination
