import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelqa.errors import UsageError
from reelqa.video import container, decode
from reelqa.video import probe as probe_module
from reelqa.video.decode import FrameReader, read_frames
from reelqa.video.probe import probe
from tests.synthetic import number_in, write_video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = write_video(tmp_path_factory.mktemp("decode") / "video.mp4", 600)
    return path, probe(path)


@pytest.fixture
def fed(monkeypatch):
    """The numbers of the packets that reach a decoder."""
    numbers = []

    def spy(stream, packet, number=0):
        numbers.append(number)
        return container.decode_packet(stream, packet, number)

    monkeypatch.setattr(decode, "decode_packet", spy)
    monkeypatch.setattr(probe_module, "decode_packet", spy)
    return numbers


@given(st.lists(st.integers(0, 599), max_size=8))
def test_frames_come_once_and_in_order(video, wanted):
    read = [(index, number_in(picture)) for index, picture in read_frames(*video, iter(wanted))]
    assert read == [(index, index) for index in sorted(set(wanted))]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_distant_frames_are_reached_by_seeking(tmp_path, fed, monkeypatch, suffix):
    path = write_video(tmp_path / f"video.{suffix}", 400)
    timeline = probe(path)
    assert len(fed) < 20
    monkeypatch.delattr(decode.PacketCursor, "rewind")
    with FrameReader(path, timeline) as reader:
        assert [number_in(reader.read(index)) for index in (390, 100, 250)] == [390, 100, 250]
    assert len(fed) < 130


def test_ascending_reads_decode_no_packet_twice(video, fed):
    with FrameReader(*video) as reader:
        for index in [*range(0, 100, 3), 99, 99, *range(100, 130)]:
            assert number_in(reader.read(index, 32)) == index
    assert fed == sorted(set(fed))


def test_threads_share_a_reader(video):
    indices = [index * 37 % 600 for index in range(60)]
    with FrameReader(*video) as reader, ThreadPoolExecutor(4) as pool:
        assert [number_in(picture) for picture in pool.map(reader.read, indices)] == indices


def test_bad_arguments_fail_before_any_frame(video):
    with pytest.raises(UsageError, match="from 0 to 599"):
        next(read_frames(*video, [0, 600]))
    with pytest.raises(UsageError, match="max_side"):
        FrameReader(*video).read(0, 0)


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="counts open files through /proc")
def test_nothing_stays_open(video):
    def handles():
        return sum(link.resolve() == video[0] for link in Path("/proc/self/fd").iterdir())

    gc.disable()
    try:
        reader, frames = FrameReader(*video), read_frames(*video, range(9))
        reader.read(300)
        next(frames)
        assert handles() == 2
        reader.close()
        assert handles() == 1
        assert number_in(reader.read(7)) == 7
        del reader, frames
        assert handles() == 0
    finally:
        gc.enable()


LOGGING_HOST = """
import gc, sys
from pathlib import Path
import av.logging
from reelqa.video.decode import FrameReader
from reelqa.video.probe import probe

av.logging.set_level(av.logging.ERROR)  # as importing torchvision 0.24 does
path = Path(sys.argv[1])
timeline = probe(path)
gc.freeze()
for index in range(40):
    with FrameReader(path, timeline) as reader:
        reader.read(index % 4, 32)
    gc.collect()
"""


def test_closing_does_not_hang_when_ffmpeg_logs_through_python(examples):
    """PyAV 18 hangs here if a decoder is freed while its threads are at work."""
    command = [sys.executable, "-c", LOGGING_HOST, examples / "friday.mp4"]
    subprocess.run(command, check=True, timeout=60)
