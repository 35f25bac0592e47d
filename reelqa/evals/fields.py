"""Fields that annotation and prediction files share: spans, and answers that name an option."""

import re
from collections.abc import Sequence
from typing import Any

from reelqa.evals.items import option_index
from reelqa.records import Record, as_text
from reelqa.spans import Span

WHOLE_NUMBER = re.compile(r"(-?\d{1,9})(?:[.,]0+)?")
_SEQUENCES = (list, tuple)


def read_spans(record: Record) -> tuple[Span, ...]:
    """`spans` as [[start, end], ...] or [start, end], or else `start` and `end` columns."""
    pairs: Any = record.fields.get("spans")
    if type(pairs) is not list:
        pairs = record.values("spans", "span")
    if not pairs:
        if record.get("start", "start_s", "end", "end_s") is None:
            return ()
        return ((record.decimal("start", "start_s"), record.decimal("end", "end_s")),)
    spans = []
    try:
        for start, end in pairs if type(pairs[0]) in _SEQUENCES else [pairs]:
            spans.append((float(start), float(end)))
    except (TypeError, ValueError, OverflowError) as error:
        raise record.error(
            f"cannot read the spans {record.get('spans', 'span')!r:.60}. Write seconds as [[3.5, 9.0]]."
        ) from error
    return tuple(spans)


def bare_index(record: Record, text: str, options: Sequence[str]) -> int | None:
    """A number with no type as an index, unless it is an option's text. None if it is neither."""
    number = WHOLE_NUMBER.fullmatch(text)
    if not number:
        return None
    index = int(number[1])
    if text not in options or options.index(text) == index:
        return index
    if 0 <= index < len(options):
        raise record.error(
            f'the answer {text} may be the option "{text}" or the index of "{options[index]}". '
            "Write the option's letter, or use JSON, where an index has no quotes."
        )
    return options.index(text)


def read_gold_option(record: Record, value: object, options: Sequence[str]) -> int:
    """The gold option, given as an index, as its text or as a letter."""
    text = as_text(value)
    answer: int | str | None = text
    if not isinstance(value, str) and WHOLE_NUMBER.fullmatch(text):
        answer = int(text)
    elif (record.untyped or text not in options) and (index := bare_index(record, text, options)) is not None:
        answer = index
    gold = option_index(options, answer)
    if gold is None:
        raise record.error(
            f'the answer "{text[:60]}" names none of the {len(options)} options. '
            f"Give the option's text, its letter, or an index from 0 to {len(options) - 1}."
        )
    return gold


def letter_as_index(answer: object) -> object:
    """For formats that answer in letters, where B is the second option even if another reads "B"."""
    is_letter = isinstance(answer, str) and re.fullmatch("[A-Z]", answer)
    return ord(str(answer)) - ord("A") if is_letter else answer
