"""A questions file: `question`, and optionally `id`, `video` and `options`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from reelqa.records import Record, as_text, read_records

_OPTION_COLUMN = re.compile(r"(?:option|choice|opt)_?(\d{1,2}|[a-z])|a(\d)|([a-h])")


@dataclass(frozen=True)
class Question:
    id: str  # the row's position, from 1, where the file gives none
    question: str
    video: str | None = None  # None asks the whole folder
    options: tuple[str, ...] = ()


def read_questions(path: Path) -> list[Question]:
    records = read_records(path, ["question"])
    return [
        Question(question_id, record.text("question"), read_video(record) or None, read_options(record))
        for question_id, record in zip(read_ids(records), records, strict=True)
    ]


def read_video(record: Record) -> str:
    return record.optional_text("video").replace("\\", "/")


def read_ids(records: Sequence[Record]) -> list[str]:
    """One distinct id a row."""
    owners: dict[str, Record] = {}
    for position, record in enumerate(records, 1):
        row_id = record.optional_text("id") or str(position)
        if row_id in owners:
            raise record.error(
                f'the id "{row_id}" is also that of {owners[row_id].place}. Give each row its own id.'
            )
        owners[row_id] = record
    return list(owners)


def read_options(record: Record) -> tuple[str, ...]:
    """Options from a list, from one cell, or from columns such as `option 1`, `a0` or `A`."""
    if record.get("options", "choices") is not None:
        values = _listed_options(record)
    else:
        values = [record.fields[name] for name in option_columns(tuple(record.fields)).values()]
    if any(isinstance(value, list | dict) for value in values):
        raise record.error('an option is not text. Write the options as a list: ["red", "blue"].')
    options = [as_text(value) for value in values]
    while options and not options[-1]:
        options.pop()
    if "" in options:
        raise record.error("an option is empty but a later one is not. Fill it in, or close the gap.")
    if len(options) == 1:
        raise record.error(
            f'"{options[0][:60]}" reads as a single option. Give two or more, separated by |, '
            "as a JSON list or one a column."
        )
    return tuple(options)


@lru_cache(maxsize=64)
def option_columns(names: tuple[str, ...]) -> dict[str, str]:
    """The option columns among these field names, in order, keyed by their number or letter."""
    found = {match[match.lastindex or 0]: name for name in names if (match := _OPTION_COLUMN.fullmatch(name))}
    labels = sorted(found, key=lambda label: label.zfill(2))
    # A lone column named "a" or "a1" is something else, such as an answer.
    return {label: found[label] for label in labels} if len(labels) > 1 else {}


def _listed_options(record: Record) -> list[object]:
    cell = record.get("options", "choices")
    if isinstance(cell, dict):  # {"A": "red", "B": "blue"}
        return list(cell.values())
    values = record.values("options", "choices")
    if len(values) != 1 or not isinstance(cell, str):
        return values
    if ";" in cell:
        return list(cell.split(";"))
    # Options that are phrases may hold commas of their own; single words cannot.
    words = cell.split(",")
    return list(words) if all(len(word.split()) == 1 for word in words) else values
