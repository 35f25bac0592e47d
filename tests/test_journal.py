import pytest

from reelqa.errors import DataError
from reelqa.journal import open_journal, read_journal


def test_a_file_cut_at_any_byte_keeps_its_whole_lines_and_can_grow(tmp_path):
    path = tmp_path / "out.jsonl"
    first, second = b'{"id": "a", "n": 1}\n', b'{"id": "b", "n": 2}\n'
    for cut in range(len(second) + 1):
        path.write_bytes(first + second[:cut])
        with open_journal(path) as journal:
            journal.append({"id": "c"})
        assert list(read_journal(path)) == ["a", *["b"] * (cut >= len(second) - 1), "c"]


@pytest.mark.parametrize("text", ["my notes", '{"question": "why?"}\n'])
def test_someone_elses_file_is_left_alone(tmp_path, text):
    path = tmp_path / "out.jsonl"
    path.write_text(text)
    with pytest.raises(DataError, match="line 1"), open_journal(path):
        pass
    assert path.read_text() == text
