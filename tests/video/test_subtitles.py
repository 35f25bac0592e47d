from fractions import Fraction

import av
import pytest

from reelqa.errors import DataError
from reelqa.video.probe import probe
from reelqa.video.subtitles import find_side_car, has_text_track, read_side_car, read_text_track
from tests.synthetic import write_video

SRT = """1
00:00:01,000 --> 00:00:02,500
The <i>café</i> opens
at nine, doesn\u2019t it?

2
00:00:03,000 --> 00:00:04,000
42
"""
VTT = """WEBVTT - a title

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.500 line:80%
<v Ann>The <00:00:01.200><c>caf&eacute;</c> opens<00:00:01.800> at nine, doesn\u2019t it?

NOTE checked twice
by the editor

closing
00:03.000 --> 00:04.000
42
"""
CUES = [(1.0, 2.5, "The café opens at nine, doesn\u2019t it?"), (3.0, 4.0, "42")]


@pytest.mark.parametrize(
    "data",
    [
        *(SRT.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(SRT.replace("\n", ending).encode() for ending in ("\r\n", "\r", " \n", "\n\n")),
        SRT.replace("\n\n", "\n").encode(),
        f"My film\n\n{SRT}".encode(),
        VTT.encode(),
        VTT.replace("\n", "\r\n").encode("utf-8-sig"),
    ],
    ids=range(12),
)
def test_files_as_people_save_them(tmp_path, data):
    (path := tmp_path / "a.srt").write_bytes(data)
    assert read_side_car(path) == CUES


def test_rolling_captions_say_each_line_once(tmp_path):
    (path := tmp_path / "a.vtt").write_text(
        "WEBVTT\n\n00:01.000 --> 00:02.000\n \none<00:00:01.500><c> two</c>\n\n"
        "00:02.000 --> 00:02.010\none two\n \n\n00:02.010 --> 00:03.000\none two\nthree\n\n"
        "00:03.000 --> 00:03.010\nthree\n \n\n00:03.010 --> 00:04.000\nthree\nfour\n"
    )
    assert [text for *_, text in read_side_car(path)] == ["one two", "three", "four"]


@pytest.mark.parametrize(
    ("text", "cause"), [("", "no subtitles"), (SRT.replace("00:00:03,000", "3"), "times that cannot be read")]
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "a.srt").write_text(text, "utf-8")
    with pytest.raises(DataError, match=rf"a\.srt .*{cause}"):
        read_side_car(path)


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["talk.en.srt", "TALK.SRT"], "TALK.SRT"),
        (["talk.de.srt", "talk.en-US.vtt"], "talk.en-US.vtt"),
        (["talk.mp4.srt"], "talk.mp4.srt"),
        (["talk.en.forced.srt", "talk.2.srt", "talks.srt", "talk.txt"], None),
        (["talk.old.srt", "talk.old.mp4"], None),
    ],
)
def test_which_side_car_belongs_to_a_video(tmp_path, names, chosen):
    for name in names:
        (tmp_path / name).touch()
    assert find_side_car(tmp_path / "talk.mp4") == (chosen and tmp_path / chosen)


def test_a_text_track(tmp_path):
    plain = write_video(tmp_path / "plain.mp4", 50)
    (side_car := tmp_path / "words.srt").write_text(SRT, "utf-8")
    with av.open(plain) as video, av.open(side_car) as words, av.open(tmp_path / "both.mkv", "w") as output:
        targets = [output.add_stream_from_template(each.streams[0]) for each in (video, words)]
        packets = []
        for source, target in zip((video, words), targets, strict=True):
            for packet in filter(lambda packet: packet.size, source.demux()):
                packet.stream = target
                packets.append(packet)
        output.mux(sorted(packets, key=lambda packet: Fraction(packet.dts) * packet.time_base))
    both = tmp_path / "both.mkv"
    assert has_text_track(both) and not has_text_track(plain)
    assert read_text_track(both, probe(both), lambda: None) == CUES
