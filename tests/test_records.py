import pytest

from reelqa import records
from reelqa.errors import DataError
from reelqa.records import read_records

CLEAN = [{"id": "1", "question": "Red, or blue?"}, {"id": "2", "question": "Qué pasa?"}]
ROWS = '{"ID": "1", "Question": "Red, or blue?"}', '{"id": "2", "question": "Qué pasa?"}'


def read(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_records(path, ["question"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", 'id,question\n1,"Red, or blue?"\n2,Qué pasa?'),
        ("q.csv", "\ufeffID; Question \r\n1;Red, or blue?\r\n;\r\n\r\n2;Qué pasa?\r\n"),
        ("q.CSV", "My questions, second draft\n\nid\tquestion\t\n1\tRed, or blue?\t\n2\tQué pasa?\t\n"),
        ("q.txt", 'id, question\r1, "Red, or blue?"\rid, question\r2, Qué pasa?'),
        ("q.jsonl", "\ufeff{}\r\n\r\n{}\r\n".format(*ROWS)),
        ("q.json", "{}\n{}".format(*ROWS)),
        ("q.jsonl", "[{},\n{}]".format(*ROWS)),
        ("q", '{{"version": 1, "questions": [{}, {}]}}'.format(*ROWS)),
    ],
)
def test_saved_forms_read_as_the_clean_file(tmp_path, name, content):
    assert [record.fields for record in read(tmp_path, name, content)] == CLEAN


def test_commas_are_text_in_a_file_of_one_column(tmp_path):
    rows = read(tmp_path, "q.csv", 'question\nRed, or blue?\n"Up, or down?"\n')
    assert [row.text("question") for row in rows] == ["Red, or blue?", "Up, or down?"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", 'Title\nid,question\n1,"a\nb"\n2,Red, or blue?\n', "line 5: 3 cells under 2 column names"),
        ("q.csv", 'id,question\n1,"Red?\n2,Blue?\n', "line 2: invalid CSV"),
        ("q.csv", "1,Red?\n", 'no header with the column "question"'),
        ("q.csv", "question,Question\na,b\n", "two columns are named"),
        ("q.csv", "id,question\n", "has no rows"),
        ("q.csv", "id,question\n1,Qué?".encode("cp1252"), "line 2: not UTF-8"),
        ("q.csv", "id,question\n".encode("utf-16-le"), "not UTF-8"),
        ("q.jsonl", '{"question": "a"}\n{"question": \n', "starts on line 2"),
        ("q.jsonl", '{"question": "a", "Question": "b"}', "same name"),
        ("q.json", '["a"]', "item 1: found 'a'"),
        ("q.json", "[" * 100_000, "invalid JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_file_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(DataError, match=message) as error:
        read(tmp_path, name, content)
    assert name in str(error.value)


def test_missing_and_oversized_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(DataError, match="Cannot read"):
        read_records(tmp_path / "absent.csv", ["question"])
    monkeypatch.setattr(records, "MAX_FILE_BYTES", 5)
    with pytest.raises(DataError, match="larger than the limit"):
        read(tmp_path, "q.csv", "question\nWhy?")


def test_a_decimal_comma_is_read_unless_it_may_mark_thousands(tmp_path):
    plain, unclear, exponent = read(tmp_path, "q.csv", "question;start\na;1,5\nb;1,234\nc;1.5E+01\n")
    assert (plain.decimal("start"), exponent.decimal("start")) == (1.5, 15)
    with pytest.raises(DataError, match=r"line 3.*decimals or thousands"):
        unclear.decimal("start")
