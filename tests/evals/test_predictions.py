import pytest

from reelqa.answer import Answer, Evidence
from reelqa.errors import DataError
from reelqa.evals.datasets import get_dataset
from reelqa.evals.items import Item, Prediction, option_index
from reelqa.evals.predictions import prediction_line, read_predictions

ITEMS = [Item("x", "v", "Q", "choice", ("red", "blue")), Item("n", "v", "Q", "choice", ("1", "2"))]
BLUE = Prediction(1, ((3.5, 9.0),))
RUN_LINE = Answer(question="Q", answer="blue", choice=1, evidence=[Evidence(video="v", start_s=3.5, end_s=9)])


def read(tmp_path, content):
    path = tmp_path / "predictions"
    path.write_text(content)
    return read_predictions(path, get_dataset("custom"), ITEMS)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (prediction_line("x", BLUE), BLUE),
        (f"{prediction_line('x', BLUE)}\n" * 2, BLUE),
        ('{"id": "x", ' + RUN_LINE.model_dump_json()[1:], BLUE),
        ('{"id": "x", "answer": "1", "spans": [3.5, 9]}', BLUE),
        ('Run 3\nID,Answer,Spans\nx,1,"[[3.5, 9]]"', BLUE),
        ("id;answer;start;end\nx;1;3,5;9", BLUE),
        ('{"x": {"prediction": 0, "answer": 1}}', Prediction(0)),
        ('{"x": [3.5, 9]}', Prediction(None, BLUE.spans)),
        ('{"id": "x", "answer": true, "spans": [[NaN, 1]]}', Prediction("True")),
        ('{"id": "x", "answer": 1, "status": "error"}', Prediction(failed=True)),
        (prediction_line("x", Prediction(failed=True)), Prediction(failed=True)),
        ('{"id": "x", "answer": "Not seen.", "status": "not_found"}', Prediction()),
    ],
)
def test_formats(tmp_path, content, expected):
    assert read(tmp_path, content) == {"x": expected}


def test_in_json_a_quoted_number_that_is_an_option_is_its_text(tmp_path):
    assert option_index(("1", "2"), read(tmp_path, '{"id": "n", "answer": "1"}')["n"].answer) == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,answer\nx,0\nx,1", "line 3: .* different prediction at line 2"),
        ("id,answer\nn,1", "line 2: the answer 1 may be the option"),
        ("id,answer\nother,1", "none of its ids"),
        ("id,guess\nx,1", 'no "answer"'),
        ("id,spans\nx,3 to 9", "cannot read the spans"),
    ],
)
def test_unclear_files_are_refused(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("answer", "index"),
    [
        (" b ", 0),
        ("(B)", 1),
        ("The best answer is: C.", 2),
        ("A dog", None),
        ("D", None),
        (3, None),
        (-1, None),
    ],
)
def test_text_is_tried_before_letters(answer, index):
    assert option_index(("b", "a cat", "x"), answer) == index
