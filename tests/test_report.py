import base64
import io
import pickle
import re
import shutil
import subprocess

import pytest
from PIL import Image

from reelqa import Answer, Library
from reelqa.errors import UsageError
from reelqa.report import check_destination
from tests.scripted_cli import COMMAND, MARKUP, models
from tests.scripted_models import colour_of


def pictures_in(page):
    found = re.findall(r'src="data:image/jpeg;base64,([^"]+)"', page)
    return [colour_of(Image.open(io.BytesIO(base64.b64decode(data)))) for data in found]


def test_a_report_holds_its_frames_and_no_markup_from_outside(colours, tmp_path, examples):
    video = shutil.copy(colours, tmp_path / f"{MARKUP}.mp4")
    ask = ["ask", video, f"Where is the green wall? {MARKUP}", "--agent", "morevqa"]
    subprocess.run([*COMMAND, *ask, "--report", tmp_path / "a.html"], check=True, cwd=examples.parent)
    page = (tmp_path / "a.html").read_text()
    assert set(pictures_in(page)) == {"green"} and "<b>ground</b>" in page
    assert "<img src=x" not in page and "<h1>&lt;img src=x" in page and "http:" not in page


def test_an_answer_shows_its_frames_in_a_notebook(colours, tmp_path):
    video = shutil.copy(colours, tmp_path)
    answer = Library(video, agent="morevqa", **models()).ask("Where is the blue wall?")
    cell = answer._repr_html_()
    assert set(pictures_in(cell)) == {"blue"} and 'class="box"' in cell and "<html" not in cell
    assert pickle.loads(pickle.dumps(answer))._repr_html_() == cell
    assert Answer.model_validate_json(answer.model_dump_json()) == answer
    (tmp_path / "colours.mp4").unlink()
    assert "not at hand" in answer._repr_html_()


@pytest.mark.parametrize("name", ["video.mp4", "missing/a.html"])
def test_a_bad_destination_is_refused(tmp_path, name):
    with pytest.raises(UsageError, match=r"Name an \.html file"):
        check_destination(tmp_path / name)
