import json

import pytest
from typer.testing import CliRunner

from reelqa.cli import app
from reelqa.errors import UsageError


@pytest.fixture
def score(tmp_path):
    def run(label, *flags):
        item = {"id": "1", "video": "v", "question": "Q", "options": ["red", "blue"], "duration": 8} | label
        files = {"items": item, "answers": {"1": {"prediction": 1}}, "spans": {"1": [2, 4]}}
        for name, content in files.items():
            (tmp_path / name).write_text(json.dumps(content))
        paths = [f"{tmp_path}/answers", f"--annotations={tmp_path}/items", f"--spans={tmp_path}/spans"]
        return CliRunner().invoke(app, ["score", "custom", *paths, *flags], catch_exceptions=False).stdout

    return run


def test_json_is_one_flat_object_of_numbers(score):
    flat = json.loads(score({"answer": 1, "spans": [[0, 4]]}, "--json"))
    assert (flat["acc_gqa"], flat["miou"], flat["n"]) == (100, 50, 1)
    assert all(value is None or isinstance(value, int | float) for value in flat.values())


def test_the_table_shows_intervals_span_length_and_priors(score):
    lines = [" ".join(line.split()) for line in score({"answer": 0, "spans": [[0, 4]]}).splitlines()]
    assert "acc_qa 0.00 0.00 to 79.35 1" in lines
    assert "mean_span_s 2.00 - 1" in lines
    assert "blind: whole video 50.00 100.00 100.00 50.00 100.00 100.00" in lines


def test_a_split_without_labels_is_refused(score):
    with pytest.raises(UsageError, match="no labels"):
        score({})
