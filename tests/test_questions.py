import pytest

from reelqa.errors import DataError
from reelqa.questions import Question, read_questions


def read(tmp_path, content):
    path = tmp_path / "questions"
    path.write_text(content)
    return read_questions(path)


def test_only_the_question_is_required(tmp_path):
    content = '{"question": " Why? ", "mood": 1}\n{"id": 7.0, "question": "Who?", "video": "a\\\\b.mp4"}'
    assert read(tmp_path, content) == [Question("1", "Why?"), Question("7", "Who?", "a/b.mp4")]


@pytest.mark.parametrize(
    "content",
    [
        '{"question": "Q", "options": ["red", "blue"]}',
        '{"question": "Q", "options": {"A": "red", "B": "blue"}}',
        'question,options\nQ,"[""red"", ""blue""]"',
        "question;options\nQ;['red', 'blue']",
        "question,Options\nQ,red | blue",
        "question,choices\nQ,red; blue",
        'question,options\nQ,"red\nblue"',
        'question,options\nQ,"red, blue"',
        "question,Option 10,Option 2,Option 11\nQ,blue,red,",
        "question,a0,a1\nQ,red,blue",
        "question,A,B,C\nQ,red,blue",
    ],
)
def test_every_way_to_write_options(tmp_path, content):
    assert read(tmp_path, content)[0].options == ("red", "blue")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,question\n1,Why?\n1,Who?", 'line 3: the id "1" is also that of line 2'),
        ("id,question\n1,", 'line 2: "question" is missing'),
        ("question,a0,a1,a2\nQ,red,,blue", "an option is empty"),
        ('question,options\nQ,"yes, he does, no"', "single option"),
        ('question,options\nQ,"[red, blue]"', "not a valid list"),
    ],
)
def test_unclear_rows_are_refused(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, content)
