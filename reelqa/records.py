"""Rows of JSON Lines, JSON, CSV and Parquet files, read as people really save them."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from reelqa.errors import DataError, import_extra

MAX_FILE_BYTES = 1 << 30
MAX_TITLE_LINES = 30

Reshape = Callable[[Any], Any]

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_NOT_BLANK = re.compile(r"\S")


class Record:
    """One row, which knows its place in the file. Field names are in the form `field_name` gives."""

    __slots__ = ("fields", "number", "path", "unit")

    def __init__(self, fields: dict[str, Any], path: Path, unit: str, number: int) -> None:
        self.fields = fields
        self.path = path
        self.unit = unit  # "row" in a CSV, whose cells carry no type; else "line" or "item"
        self.number = number

    @property
    def untyped(self) -> bool:
        return self.unit == "row"

    @property
    def place(self) -> str:
        return f"{'line' if self.untyped else self.unit} {self.number}"

    def error(self, message: str) -> DataError:
        return DataError(f"{self.path}, {self.place}: {message}")

    def get(self, *names: str) -> Any:
        """The first of these fields that is not blank, or None."""
        for name in names:
            value = self.fields.get(name)
            if value is not None and (type(value) is not str or value.strip()):
                return value
        return None

    def optional_text(self, name: str) -> str:
        value = self.fields.get(name)
        if isinstance(value, list | dict):
            raise self.error(f'"{name}" holds several values. Give one piece of text.')
        return as_text(value)

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        if text := value.strip() if type(value) is str else self.optional_text(name):
            return text
        raise self.error(f'"{name}" is missing or empty. Fill it in, or delete the row.')

    def decimal(self, *names: str) -> float:
        text = self.text(next((name for name in names if self.get(name) is not None), names[0]))
        if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
            raise self.error(f'the comma in "{text}" may mark decimals or thousands. Write 1234.5.')
        if not re.fullmatch(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d{1,2})?", text):
            raise self.error(f'"{names[0]}" is "{text}". Write a plain number, such as 12.5.')
        return float(text.replace(",", "."))

    def values(self, *names: str) -> list[Any]:
        """A list field. In a cell it is a JSON or Python list, or values between | or line breaks."""
        value = self.get(*names)
        if isinstance(value, list | tuple):
            return list(value)
        if not isinstance(value, str):
            return [] if value is None else [value]
        text = value.strip()
        if not (text.startswith("[") and text.endswith("]")):
            return [part.strip() for part in text.strip("|").split("\n" if "\n" in text else "|")]
        import ast  # slow to import, and few files need it

        for parse in (json.loads, ast.literal_eval):
            try:
                return list(parse(text))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
        raise self.error(f'"{names[0]}" is not a valid list: {text[:60]}. Write it as a JSON list.')

    def children(self, name: str) -> list["Record"]:
        """The rows nested in a field, which report this row's place."""
        rows = self.fields.get(name)
        if not isinstance(rows, list):
            raise self.error(f'"{name}" should be a list of objects. Use the published file.')
        return [_record(row, self.path, self.unit, self.number) for row in rows]


def as_text(value: object) -> str:
    """A scalar as text. Data frames write the id 7 as 7.0 and an empty cell as NaN."""
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value).strip()


@lru_cache(maxsize=1024)
def field_name(header: str) -> str:
    """Lower case, with one underscore for each run of spaces and punctuation."""
    return re.sub(r"[\W_]+", "_", header.lower()).strip("_")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DataError(f"{path} is larger than the limit of 1 GiB. Split it into several files.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _not_utf8(path, line) from error
    if "\0" in text:
        raise _not_utf8(path, text.count("\n", 0, text.index("\0")) + 1)
    return text


def read_mapping(path: Path) -> dict[str, Any]:
    """A file that is one JSON object keyed by id."""
    documents = [value for _, value in _json_values(read_text(path), path)]
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise DataError(f"{path} should hold one JSON object keyed by id. Use the published file.")
    return documents[0]


def read_records(path: Path, key_fields: Sequence[str], reshape: Reshape | None = None) -> list[Record]:
    return list(iter_records(path, key_fields, reshape))


def iter_records(path: Path, key_fields: Sequence[str], reshape: Reshape | None = None) -> Iterator[Record]:
    """Every row of a file. A CSV's header is its first line that names one of `key_fields`.

    `reshape` turns a file that is one JSON value into a list of rows, where it is not one already.
    """
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        records = _listed(_parquet_rows(path), path)
    else:
        text = read_text(path)
        if suffix in (".json", ".jsonl") or (suffix not in (".csv", ".tsv") and re.match(r"\s*[\[{]", text)):
            records = _json_records(text, path, key_fields, reshape)
        else:
            records = _table_records(text, path, key_fields)
    if (first := next(records, None)) is None:
        raise DataError(f"{path} has no rows. Check that it is the right file.")
    return chain([first], records)


def _not_utf8(path: Path, line: int) -> DataError:
    return DataError(f'{path}, line {line}: not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").')


@lru_cache(maxsize=64)
def _changed_names(*headers: str) -> tuple[str, ...] | None:
    names = tuple(map(field_name, headers))
    return None if names == headers else names


def _record(row: object, path: Path, unit: str, number: int) -> Record:
    if not isinstance(row, dict):
        raise DataError(f'{path}, {unit} {number}: found {row!r:.60}. Write each row as {{"name": value}}.')
    names = _changed_names(*row)
    record = Record(dict(zip(names, row.values(), strict=True)) if names else row, path, unit, number)
    if len(record.fields) < len(row):
        raise record.error(f"two of the fields {', '.join(row)} have the same name. Rename one.")
    return record


def _listed(rows: Iterable[object], path: Path) -> Iterator[Record]:
    return (_record(row, path, "item", number) for number, row in enumerate(rows, 1))


def _json_values(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its first line, so JSON and JSON Lines read alike under either name."""
    decode = json.JSONDecoder().raw_decode
    line, counted_to, end = 1, 0, 0
    while found := _NOT_BLANK.search(text, end):
        start = found.start()
        line += text.count("\n", counted_to, start)
        counted_to = start
        try:
            value, end = decode(text, start)
        except json.JSONDecodeError as error:
            begun = f" in the value that starts on line {line}" if error.lineno != line else ""
            raise DataError(
                f"{path}, line {error.lineno}: invalid JSON{begun} ({error.msg}, column {error.colno}). "
                "Correct it: JSON takes straight double quotes, no comments and no trailing commas."
            ) from error
        except (ValueError, RecursionError) as error:
            raise DataError(f"{path}, line {line}: invalid JSON ({error}). Correct the line.") from error
        yield line, value


def _json_records(
    text: str, path: Path, key_fields: Sequence[str], reshape: Reshape | None
) -> Iterator[Record]:
    values = _json_values(text, path)
    head = list(islice(values, 2))
    if len(head) == 1:
        document = head[0][1]
        if not (isinstance(document, dict) and any(field_name(name) in key_fields for name in document)):
            try:
                document = reshape(document) if reshape else document
            except (KeyError, TypeError, AttributeError) as error:
                raise DataError(
                    f"{path} is in no layout that this data set uses ({error!r}). See docs/datasets.md."
                ) from error
            if isinstance(document, dict):
                lists = [value for value in document.values() if isinstance(value, list)]
                document = lists[0] if len(lists) == 1 else document  # {"questions": [...]}
        if isinstance(document, list):
            return _listed(document, path)
    return (_record(value, path, "line", line) for line, value in chain(head, values))


def _parquet_rows(path: Path) -> Iterable[object]:
    parquet = import_extra("pyarrow.parquet", "parquet")
    try:
        return list(parquet.read_table(path).to_pylist())
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read {path} as Parquet: {error}. Download it again.") from error


def _find_header(text: str, path: Path, key_fields: Sequence[str]) -> tuple[int, str, bool]:
    """The lines above the header, the separator, and whether a space follows each separator."""
    for above, line in enumerate(islice(text[:65536].split("\n"), MAX_TITLE_LINES + 1)):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if any(field_name(cell) in key_fields for cell in cells):
                # A file of one column has no separator, so its commas are text.
                return above, separator if len(cells) > 1 else _NO_SEPARATOR, f"{separator} " in line
    raise DataError(
        f'{path}: no header with the column "{key_fields[0]}" in the first {MAX_TITLE_LINES} lines. '
        "Add a line that names the columns, separated by commas, semicolons or tabs."
    )


def _table_records(text: str, path: Path, key_fields: Sequence[str]) -> Iterator[Record]:
    above, separator, padded = _find_header(text, path, key_fields)
    # Through bytes, because StringIO would copy the text at four bytes a character.
    lines = islice(map(bytes.decode, io.BytesIO(text.encode())), above, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    next_line = above + 1
    try:
        header = next(reader)
        names = [field_name(cell) for cell in header]
        while not names[-1]:
            names.pop()
        width = len(names)
        if repeated := [name for name in names if name and names.count(name) > 1]:
            raise DataError(f'{path}, line {next_line}: two columns are named "{repeated[0]}". Rename one.')
        next_line = above + reader.line_num + 1
        for cells in reader:
            line, next_line = next_line, above + reader.line_num + 1
            if cells == header or not any(map(str.strip, cells)):
                continue
            record = Record(dict(zip(names, cells)), path, "row", line)  # noqa: B905 (the keyword is slow)
            if len(cells) > width and any(map(str.strip, cells[width:])):
                raise record.error(
                    f"{len(cells)} cells under {width} column names. Put double quotes around "
                    f"text that contains {separator!r}, or name the extra column."
                )
            yield record
    except csv.Error as error:
        raise DataError(
            f"{path}, line {next_line}: invalid CSV ({error}). "
            'Close each quoted cell, and write a quote inside one as "".'
        ) from error
