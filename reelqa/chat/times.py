"""Times that a question spells out: "at 12:30", "between 1:00 and 2:00", "in the last 10 seconds"."""

import re
from dataclasses import dataclass

from reelqa.errors import UsageError
from reelqa.spans import Span, clock

NEARBY_S = 10.0  # how far "what happens after ..." looks
_AROUND_S = 2.5

_NUMBER = r"\d{1,6}(?:\.\d+)?"
_UNIT = r"(?:hours?|hrs?|h|minutes?|mins?|seconds?|secs?|s)(?![a-z'])"
_CLOCK = r"\d{1,3}(?::[0-5]\d){1,2}(?:\.\d+)?(?!\d|:\d|\s*[ap]\.?m\b)"
_TIME = rf"(?:{_CLOCK}|{_NUMBER}\s*{_UNIT}(?:\s*{_NUMBER}\s*{_UNIT}){{0,2}}|(?:minute|second)\s+{_NUMBER})"
_OF_VIDEO = r"(?:\s+mark)?(?:\s+(?:of|in|into) (?:the|this) (?:video|clip))?"
_RANGE = re.compile(
    rf"(?:\b(?:between|from|during|at|in)\s+)?\b({_TIME}|{_NUMBER})\s*(?:and|to|until|[-\u2013])\s*({_TIME}){_OF_VIDEO}",
    re.I,
)
_EDGE = re.compile(
    rf"\b(?:in|during|over|within|for)\s+the\s+(first|last|final)\s+({_TIME}|minute|hour){_OF_VIDEO}", re.I
)
_POINT = re.compile(
    rf"(?:\b(at|around|near|after|since|from|before|until)\s+(?:about\s+|around\s+|the\s+)?|^(?={_CLOCK}))"
    rf"({_TIME}){_OF_VIDEO}",
    re.I,
)


@dataclass(frozen=True)
class NamedTime:
    rest: str  # the question without the time
    kind: str  # at, after, before, between or last
    start_s: float
    end_s: float = 0.0

    def span(self, duration_s: float, reach_s: float) -> Span:
        if self.kind == "last":
            return max(0.0, duration_s - self.start_s), duration_s
        start, end = {
            "at": (self.start_s - _AROUND_S, self.start_s + _AROUND_S),
            "after": (self.start_s, self.start_s + reach_s),
            "before": (self.start_s - reach_s, self.start_s),
            "between": (self.start_s, self.end_s),
        }[self.kind]
        start, end = max(0.0, start), min(duration_s, end)
        if start >= end or self.start_s > duration_s + 1:
            raise UsageError(f"The video runs from 00:00 to {clock(duration_s)}. Give a time within that.")
        return start, end


def named_time(question: str) -> NamedTime | None:
    def without(found: re.Match[str]) -> str:
        return f"{question[: found.start()]} {question[found.end() :]}"

    if (found := _RANGE.search(question)) and (":" in found[2] or not found[0][0].isdigit()):
        first, second = found.groups()
        if re.fullmatch(_NUMBER, first):  # "between 10 and 20 seconds"
            first += re.sub(r"[\d.:]", "", second)
        start_s, end_s = sorted((_seconds(first), _seconds(second)))
        return NamedTime(without(found), "between" if end_s > start_s else "at", start_s, end_s)
    if found := _EDGE.search(question):
        if found[1].lower() == "first":
            return NamedTime(without(found), "between", 0.0, _seconds(found[2]))
        return NamedTime(without(found), "last", _seconds(found[2]))
    if found := _POINT.search(question):
        kinds = {"after": "after", "since": "after", "from": "after", "before": "before", "until": "before"}
        return NamedTime(without(found), kinds.get((found[1] or "").lower(), "at"), _seconds(found[2]))
    return None


def _seconds(text: str) -> float:
    if ":" in text:
        return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))
    numbers = re.findall(_NUMBER, text) or ["1"]
    units = re.findall(r"([hms])[a-z]*", text.lower()) or ["s"]
    return sum(float(n) * {"h": 3600, "m": 60, "s": 1}[unit] for n, unit in zip(numbers, units, strict=False))
