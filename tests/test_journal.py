import sys

import pytest

from reelqa.errors import DataError, StoreError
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


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_line_that_a_full_disk_cut_short_does_not_spoil_the_next(tmp_path):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with open_journal(tmp_path / "out") as journal:
        journal.append({"id": "1"})
        resource.setrlimit(resource.RLIMIT_FSIZE, (30, limits[1]))
        try:
            with pytest.raises(StoreError, match="free space"):
                journal.append({"id": "2", "answer": "a long one"})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        journal.append({"id": "3"})
    assert list(read_journal(tmp_path / "out")) == ["1", "3"]
