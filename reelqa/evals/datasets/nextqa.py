"""NExT-QA with its ATP-hard lists, and NExT-GQA."""

from collections.abc import Mapping, Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from reelqa.errors import DataError
from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.layout import split_file
from reelqa.evals.fields import read_gold_option
from reelqa.evals.items import Item, Predictions, predicted_option, predicted_span
from reelqa.evals.metrics.grounding import NO_SPAN
from reelqa.records import Record, iter_records, read_mapping, read_text
from reelqa.spans import Span

_SPLIT_CSV = r"(train|val|test)\.csv"
_HARD_LIST = "atp-hard-ct4.txt"
_OPTION_CELLS = itemgetter("a0", "a1", "a2", "a3", "a4")


def read_csv(path: Path, grounding: Mapping[str, Any] | None = None) -> list[Item]:
    """Either dialect: `answer` is an index under a `video` column and option text under `video_id`."""
    return [read_item(record, grounding) for record in iter_records(path, ["qid"])]


def read_item(record: Record, grounding: Mapping[str, Any] | None = None) -> Item:
    fields = record.fields
    answer_is_text = "video_id" in fields
    video, qid = record.text("video_id" if answer_is_text else "video"), record.text("qid")
    try:
        cells = _OPTION_CELLS(fields)
        answer = fields["answer"]
    except KeyError as error:
        raise record.error(f"no {error} cell. NExT-QA rows have an answer and options a0 to a4.") from error
    # Gold is found before stripping: in one probe a leading space is all that sets it apart.
    options = tuple(map(str.strip, cells))
    if answer_is_text and answer in cells:
        gold = cells.index(answer)
    else:
        is_index = not answer_is_text and answer.strip().isdecimal()
        gold = read_gold_option(record, int(answer) if is_index else answer, options)

    spans: tuple[Span, ...] = ()
    duration_s = None
    if grounding is not None:
        try:
            spans = tuple(map(tuple, grounding[video]["location"][qid]))
        except KeyError as error:
            raise record.error(
                f"the gsub file has no spans for {video}_{qid}. Use the two files of one NExT-GQA split."
            ) from error
        duration_s = grounding[video]["duration"]
    return Item(
        f"{video}_{qid}",
        video,
        record.text("question"),
        "choice",
        options,
        gold,
        (),
        spans,
        _groups(record.text("type")),
        None,
        duration_s,
    )


@cache
def _groups(question_type: str) -> tuple[str, ...]:
    name = question_type.upper().replace("TP", "TN")  # as the official scorer merges them
    return name[0], name


def _read_nextqa(annotations: Path, split: str | None) -> list[Item]:
    only_hard = split is not None and split.lower().replace("_", "-") == "atp-hard"
    name, path = split_file(annotations, "val" if only_hard else split, _SPLIT_CSV, "val.csv")
    items = read_csv(path)
    hard_list = path.with_name(_HARD_LIST)
    if not only_hard and not (name == "val" and hard_list.exists()):
        return items
    rows = _hard_rows(hard_list, len(items))
    for row in rows:
        items[row] = items[row]._replace(groups=(*items[row].groups, "hard", f"hard_{items[row].groups[0]}"))
    return [items[row] for row in rows] if only_hard else items


def _hard_rows(path: Path, row_count: int) -> list[int]:
    words = read_text(path).replace(",", " ").split()
    for word in words:
        if not word.isdecimal() or int(word) >= row_count:
            raise DataError(
                f'{path}: "{word}" is not a row of val.csv (0 to {row_count - 1}). Use the published files.'
            )
    return sorted(set(map(int, words)))


def _read_nextgqa(annotations: Path, split: str | None) -> list[Item]:
    if annotations.is_file():
        split, _ = split_file(annotations, split, r"(?:gsub_)?(.+)\.\w+", "")
        annotations = annotations.parent
    name, spans = split_file(annotations, split, r"gsub_(.+)\.json", "gsub_test.json")
    return read_csv(spans.with_name(f"{name}.csv"), read_mapping(spans))


def answer_file(items: Sequence[Item], predictions: Predictions) -> dict[str, object]:
    # Every id is written, since the official scorers crash on a missing one or leave it out of the mean.
    rows = {}
    for item in items:
        chosen = predicted_option(item, predictions)
        rows[item.id] = {"prediction": -1 if chosen is None else chosen, "answer": item.gold_option}
    return {"answers.json": rows}


def _answer_and_span_files(items: Sequence[Item], predictions: Predictions) -> dict[str, object]:
    spans = {item.id: predicted_span(item, predictions) or NO_SPAN for item in items}
    return answer_file(items, predictions) | {"spans.json": spans}


NEXTQA = Dataset("nextqa", _read_nextqa, answer_file)
NEXTGQA = Dataset("nextgqa", _read_nextgqa, _answer_and_span_files)
