"""Reads prediction files: ours, the output of `reelqa run`, and the official formats."""

import json
from collections.abc import Sequence
from math import isfinite
from pathlib import Path
from typing import Any

from reelqa.errors import DataError
from reelqa.evals.datasets import Dataset
from reelqa.evals.fields import WHOLE_NUMBER, bare_index, read_spans
from reelqa.evals.items import Item, Prediction, Predictions
from reelqa.records import Record, as_text, read_records

_ID_FIELDS = ("id", "question_id", "q_uid", "uid")
# Official files keep the gold answer in "answer", beside the prediction.
_ANSWER_FIELDS = ("prediction", "pred", "response", "answer")
_OTHER_FIELDS = frozenset(("choice", "spans", "span", "start", "start_s", "evidence", "status", "error"))


def prediction_line(item_id: str, prediction: Prediction) -> str:
    """One line of our format, without the line break."""
    row: dict[str, object] = {"id": item_id, "answer": prediction.answer, "spans": prediction.spans}
    return json.dumps(row | {"status": "error"} if prediction.failed else row)


def read_predictions(path: Path, dataset: Dataset, items: Sequence[Item]) -> dict[str, Prediction]:
    records = read_records(path, _ID_FIELDS, lambda document: _keyed_rows(dataset.official_rows(document)))
    names = set[str]().union(*[record.fields for record in records])
    answer_field = next((name for name in _ANSWER_FIELDS if name in names), "")
    id_field = next((name for name in _ID_FIELDS if name in names), "id")
    if not answer_field and names.isdisjoint(_OTHER_FIELDS):
        raise records[0].error('no "answer" or "spans" field. Give each prediction an "id" and an "answer".')
    numbers_are_quoted = _all_quoted_numbers(records, answer_field)
    options = {item.id: item.options for item in items}

    predictions: dict[str, Prediction] = {}
    for record in records:
        item_id = record.text(id_field)
        prediction = _prediction(record, answer_field, options.get(item_id, ()), numbers_are_quoted)
        earlier = predictions.setdefault(item_id, prediction)
        if earlier is not prediction and earlier != prediction:
            first = next(other for other in records if other.text(id_field) == item_id)
            raise record.error(f'"{item_id}" has a different prediction at {first.place}. Keep one of them.')
    if options.keys().isdisjoint(predictions):
        raise DataError(
            f'{path}: none of its ids is in this split. It has "{next(iter(predictions))}" where ids '
            f'look like "{items[0].id}". Check the data set\'s name and --split.'
        )
    return predictions


def with_spans(answers: Predictions, spans: Predictions) -> dict[str, Prediction]:
    """Join the two files of NExT-GQA's official format."""
    located = {
        item_id: answers.get(item_id, Prediction())._replace(spans=prediction.spans)
        for item_id, prediction in spans.items()
    }
    return {**answers, **located}


def _keyed_rows(document: Any) -> Any:
    """Rows from {id: answer}, {id: [start, end]} or {id: {"prediction": ...}}."""
    if not isinstance(document, dict):
        return document
    rows = []
    for item_id, value in document.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return value  # {"predictions": [...]}
        fields = (
            value if isinstance(value, dict) else {"spans" if isinstance(value, list) else "answer": value}
        )
        rows.append(fields | {"id": item_id})
    return rows


def _all_quoted_numbers(records: Sequence[Record], answer_field: str) -> bool:
    """Whether the file was converted from a table, so that its indices became strings."""
    answers = (record.get(answer_field) for record in records)
    return all(isinstance(a, str) and WHOLE_NUMBER.fullmatch(a.strip()) for a in answers if a is not None)


def _prediction(
    record: Record, answer_field: str, options: Sequence[str], numbers_are_quoted: bool
) -> Prediction:
    fields = record.fields
    answer = fields.get(answer_field)
    if "status" in fields:
        status = record.optional_text("status").lower()
        if status == "error":
            return Prediction(failed=True)
        if status == "not_found":
            answer = None
    if "choice" in fields and (choice := record.get("choice")) is not None:
        answer = int(record.decimal("choice")) if WHOLE_NUMBER.fullmatch(as_text(choice)) else choice
    if isinstance(answer, str):
        answer = answer.strip() or None
        may_be_index = record.untyped or (numbers_are_quoted and answer not in options)
        if answer and options and may_be_index and (index := bare_index(record, answer, options)) is not None:
            answer = index
    elif isinstance(answer, float) and answer.is_integer():
        answer = int(answer)
    elif answer is not None and type(answer) is not int:
        answer = as_text(answer) or None

    spans = read_spans(record)
    if not spans and isinstance(fields.get("evidence"), list):
        spans = tuple(span for evidence in record.children("evidence") for span in read_spans(evidence))
    return Prediction(answer, spans if spans and isfinite(spans[0][0] + spans[0][1]) else ())
