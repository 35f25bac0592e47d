"""Subtitles as plain timed text, from a file beside the video or from a track inside it."""

import html
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import av
import charset_normalizer
import pysubs2
from av.container import InputContainer
from av.stream import Disposition
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from reelqa.errors import DataError
from reelqa.video.container import open_container, read_packets
from reelqa.video.files import VIDEO_SUFFIXES
from reelqa.video.timeline import Timeline

Cue = tuple[float, float, str]  # start, end, text

_MAX_BYTES = 50_000_000
_BLINK_MS = 50
_SUFFIXES = (".srt", ".vtt")
_TEXT_CODECS = {"subrip", "srt", "ass", "ssa", "mov_text", "webvtt", "text"}
_TAGS = re.compile(r"(\.(mp4|m4v|[a-z][a-z_-]+(-\d+)?))*")  # as in NAME.en-US.sdh.srt
_ENGLISH = re.compile(r"\b(en|eng|english)(\b|_)")
# What pysubs2 would take for words: WebVTT's comments, cue names and times inside a line.
_NOT_SPOKEN = re.compile(r"(?<=\n\n)(?:(?:NOTE|STYLE|REGION)\b.*(?:\n.+)*|(?!.*-->).+\n(?=.*-->))|<[\d:.]+>")


def find_side_car(video: Path) -> Path | None:
    """NAME.srt or NAME.vtt, else one tagged as English, else the first with any other language tag."""
    stem = video.stem.casefold()
    try:
        names = os.listdir(video.parent)  # noqa: PTH208 - a Path for each name is slow in a big folder
    except OSError:
        return None
    relatives = [video.parent / name for name in names if name.casefold().startswith(f"{stem}.")]
    others = {path.stem.casefold() for path in relatives if path.suffix.lower() in VIDEO_SUFFIXES} - {stem}
    ranked = []
    for path in relatives:
        tags = path.stem.casefold().removeprefix(stem)
        is_for_another = any(path.name.casefold().startswith(f"{other}.") for other in others)
        # Forced subtitles cover only the lines in a foreign language.
        is_whole = _TAGS.fullmatch(tags) and "forced" not in tags
        if path.suffix.lower() in _SUFFIXES and is_whole and not is_for_another and path.is_file():
            ranked.append((bool(tags), not _ENGLISH.search(tags), path))
    return min(ranked)[-1] if ranked else None


def read_side_car(path: Path) -> list[Cue]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise DataError(f"{path} is over {_MAX_BYTES // 10**6} MB, too big for subtitles. Remove it.")
        text = str(charset_normalizer.from_path(path).best() or "")
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from error
    text = "\n".join(line.strip() for line in text.splitlines())
    # With full stops in its times SRT is also WebVTT, so a file under the wrong suffix reads too.
    text = re.sub(r"(?<=:\d\d),(?=\d{2,3}\b)", ".", _NOT_SPOKEN.sub("", text))
    events = pysubs2.SSAFile.from_string(re.sub("\n+", "\n", text), "vtt")
    if len(events) < len(re.findall(r"\d *--> *\d", text)):
        raise DataError(f"{path} has times that cannot be read. Write them as 00:01:02,500 --> 00:01:04,000.")
    if not (cues := _cues(events)):
        raise DataError(f"{path} holds no subtitles. Save it as SRT or WebVTT, or remove it.")
    return cues


def has_text_track(video: Path) -> bool:
    with open_container(video) as container:
        return _text_track(container) is not None


def read_text_track(video: Path, timeline: Timeline, check_cancelled: Callable[[], None]) -> list[Cue]:
    events = []
    with open_container(video) as container:
        stream = _text_track(container)
        for packet in read_packets(container, stream) if stream else ():
            check_cancelled()
            if packet.pts is None:
                continue
            start = round(1000 * (packet.pts * packet.time_base - timeline.origin_s))
            end = start + round(1000 * (packet.duration or 0) * packet.time_base)
            with suppress(av.FFmpegError):  # a damaged cue costs only itself
                for part in packet.decode():
                    if isinstance(part, AssSubtitle):
                        text = part.ass.decode(errors="replace").split(",", 8)[-1]
                        events.append(pysubs2.SSAEvent(start, end, text))
    return _cues(events)


def _text_track(container: InputContainer) -> SubtitleStream | None:
    """The track in the language of the sound, else the default one."""
    spoken = {stream.language for stream in container.streams.audio}
    tracks = [
        stream
        for stream in container.streams.subtitles
        if stream.codec_context
        and stream.codec_context.name in _TEXT_CODECS
        and not stream.disposition & (Disposition.forced | Disposition.comment)
    ]
    return max(
        tracks,
        key=lambda stream: (stream.language in spoken, bool(stream.disposition & Disposition.default)),
        default=None,
    )


def _cues(events: Iterable[pysubs2.SSAEvent]) -> list[Cue]:
    """In order, without mark-up, and one for each start time."""
    cues: list[Cue] = []
    shown: list[str] = []
    shown_until = 0
    for event in sorted(events, key=lambda event: event.start):
        plain = re.sub("[\x00-\x09\x0b-\x1f]", " ", html.unescape(event.plaintext))
        lines = [line for line in plain.splitlines() if line.strip()]
        # Rolling captions open with the line that the cue before them closed with.
        is_repeat = event.start - shown_until < _BLINK_MS and lines[:1] == shown[-1:]
        is_rolling = is_repeat and (len(lines + shown) > 2 or event.duration < _BLINK_MS)
        shown, shown_until = lines, event.end
        start_s, end_s = event.start / 1000, max(event.end, event.start + 10) / 1000
        if event.is_drawing or not (text := " ".join(" ".join(lines[is_rolling:]).split())):
            continue
        if cues and cues[-1][0] == start_s:
            _, earlier_end_s, earlier = cues.pop()
            end_s, text = max(end_s, earlier_end_s), text if text == earlier else f"{earlier} {text}"
        cues.append((start_s, end_s, text))
    return cues
