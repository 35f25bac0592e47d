"""When a video was recorded, and what else its header tells before the file is read."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from reelqa.errors import UsageError
from reelqa.spans import Span

# As in VID_20240305_142210, 2024-03-05 14.22.10 and "Screen Recording 2024-03-05 at 2.22.10 PM".
_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)"
    r"(?:(?:[-_ T]{0,3}| at )(\d\d|\d(?=\D))[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)\d{0,3})?"
    r"(?:\s?([AP])M\b)?)?(?!\d)",
    re.IGNORECASE,
)
_FIRST_REAL_YEAR = 1981  # a camera with no clock writes 1904, 1970 or 1980


class Header(NamedTuple):
    duration_s: float  # 0 where the file states none
    needs_hearing: bool  # it has sound and no subtitle track
    created: str | None


def read_header(path: Path) -> Header:
    from reelqa.video.container import audio_stream, open_container, video_stream
    from reelqa.video.subtitles import has_text_track

    with open_container(path) as container:
        tags = video_stream(container, path).metadata | container.metadata
        duration_s, has_audio = (container.duration or 0) / 1e6, audio_stream(container) is not None
    # Apple's tag keeps the time of filming through an export.
    stated = tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time") or ""
    created = None
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(stated)
        created = moment.isoformat() if _FIRST_REAL_YEAR <= moment.astimezone().year < 9000 else None
    return Header(duration_s, has_audio and not has_text_track(path), created)


@dataclass(frozen=True)
class Recording:
    start: datetime
    has_time: bool = True  # else only the day is known

    def at(self, time_s: float) -> str:
        if not self.has_time:
            return self.start.date().isoformat()
        return (self.start + timedelta(seconds=time_s)).astimezone().isoformat(timespec="seconds")


def recording_of(path: Path, header: Header) -> Recording | None:
    """A time in the name beats the metadata, which any conversion may have rewritten."""
    named = None
    for match in _IN_NAME.finditer(path.stem):
        year, _, month, day, hour, minute, second, half = match.groups("")
        with suppress(ValueError):
            midnight = datetime(int(year), int(month), int(day))
            named = named or Recording(midnight.astimezone(), has_time=False)
            if not second and match[0][-4:].isdigit():  # 20240305_0001 is a serial number
                continue
            hours = int(hour) % 12 + 12 * (half.upper() == "P") if half else int(hour)
            return Recording(
                midnight.replace(hour=hours, minute=int(minute), second=int(second or 0)).astimezone()
            )
    created = header.created and Recording(datetime.fromisoformat(header.created).astimezone())
    return created if created and (not named or named.start.date() == created.start.date()) else named


@dataclass(frozen=True)
class Period:
    """In seconds since 1970."""

    since: float
    until: float

    @classmethod
    def between(cls, since: date | str | None, until: date | str | None) -> "Period | None":
        if since is None and until is None:
            return None
        period = cls(
            float("-inf") if since is None else _timestamp(since, "since", time.min),
            float("inf") if until is None else _timestamp(until, "until", time.max),
        )
        if period.since >= period.until:
            raise UsageError(f"--since {since} is not before --until {until}. Swap them.")
        return period

    def part_of(self, recording: Recording, duration_s: float) -> Span | None:
        """The seconds of a video that lie in this period."""
        start = recording.start.timestamp()
        if not recording.has_time:
            return (0.0, duration_s) if self.since < start + 86_400 and start < self.until else None
        first, last = max(0.0, self.since - start), min(duration_s, round(self.until - start, 3))
        return (first, last) if first < last else None


def _timestamp(value: date | str, name: str, time_of_day: time) -> float:
    """Local time, unless it names a zone. A date alone stands for the whole day."""
    try:
        if isinstance(value, str):
            text = re.sub(r"^(\d{4})[/.](\d\d)[/.]", r"\1-\2-", value.strip().upper())
            value = (datetime if len(text) > len("2024-03-05") else date).fromisoformat(text)
        return (value if isinstance(value, datetime) else datetime.combine(value, time_of_day)).timestamp()
    except (ValueError, OverflowError):
        raise UsageError(f'--{name} {value} is not a date. Write 2024-03-05 or "2024-03-05 14:30".') from None
