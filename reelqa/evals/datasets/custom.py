"""A user's own choice, open and moment questions, as JSON Lines, JSON or CSV."""

import math
from pathlib import Path

from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.layout import split_file
from reelqa.evals.fields import WHOLE_NUMBER, read_gold_option, read_spans
from reelqa.evals.items import Item, Task
from reelqa.questions import option_columns, read_ids, read_options, read_video
from reelqa.records import Record, as_text, field_name, read_records

_DERIVED = dict.fromkeys(("true", "yes", "1"), "derived") | dict.fromkeys(("false", "no", "0"), "official")


def _read(annotations: Path, split: str | None) -> list[Item]:
    _, path = split_file(annotations, split, r"(.+)\.(?:jsonl|json|csv|tsv)", "questions.jsonl")
    records = read_records(path, ["question", "query"])
    return [_item(item_id, record) for item_id, record in zip(read_ids(records), records, strict=True)]


def _item(item_id: str, record: Record) -> Item:
    record.text("video")
    options, spans = read_options(record), read_spans(record)
    for start, end in spans:
        if not start <= end < math.inf:
            raise record.error(
                f"the span [{start:g}, {end:g}] ends before it starts or is not finite. Write [start, end]."
            )
    task: Task
    if record.get("question") is None and record.get("query") is not None:
        task, question = "moment", f"When does this happen: {record.text('query')}"
    else:
        task, question = "choice" if options else "open", record.text("question")
    return Item(
        item_id,
        read_video(record),
        question,
        task,
        options,
        _gold_option(record, options) if task == "choice" else None,
        _gold_texts(record) if task == "open" else (),
        spans,
        _groups(record),
        duration_s=record.decimal("duration") if record.get("duration") is not None else None,
    )


def _gold_option(record: Record, options: tuple[str, ...]) -> int | None:
    answer = record.get("answer")
    if answer is None:
        return None
    text = as_text(answer)
    columns_count_from_1 = next(iter(option_columns(tuple(record.fields))), "") == "1"
    if columns_count_from_1 and WHOLE_NUMBER.fullmatch(text) and text not in options:
        raise record.error(
            f"the answer {text} may count from 0, as indices do, or from 1, as the option columns do. "
            "Write the option's letter or text, or number the columns from 0."
        )
    return read_gold_option(record, answer, options)


def _gold_texts(record: Record) -> tuple[str, ...]:
    return tuple(filter(None, map(as_text, record.values("answers") or [record.optional_text("answer")])))


def _groups(record: Record) -> tuple[str, ...]:
    groups = []
    if derived := record.optional_text("derived").lower():
        if derived not in _DERIVED:
            raise record.error(f'"derived" is "{derived}". Write true or false.')
        groups.append(_DERIVED[derived])
    labels = {name: field_name(record.optional_text(name)) for name in ("source", "type")}
    return (*groups, *(f"{name}_{label}" for name, label in labels.items() if label))


CUSTOM = Dataset("custom", _read, grounding_by_group=True)
