import base64
import io
from html.parser import HTMLParser

from PIL import Image

from tests.audit.colour_story import audit_story
from tests.evals.colour_runs import read_rows, write_rows
from tests.scripted_cli import MARKUP
from tests.scripted_models import ScriptedChat, colour_of


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def pictures(self):
        sources = [attributes["src"] for tag, attributes in self.tags if tag == "img"]
        assert all(source.startswith("data:image/jpeg;base64,") for source in sources)
        return [Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))) for source in sources]


def test_the_page_is_self_contained_and_keeps_text_as_text(story, tmp_path):
    rows = read_rows(story / "questions.jsonl")[:2]
    for row in rows:
        row |= {"question": MARKUP + row["question"], "options": [text + MARKUP for text in row["options"]]}
    questions = write_rows(tmp_path / "markup.jsonl", rows)
    model = ScriptedChat(lambda prompt: prompt.choices[0], id=MARKUP)
    audit_story(story, tmp_path / "out", "blind", "option_order,truncation", questions, model=model)
    audit_story(story, tmp_path / "out", "PICKS_FIRST", "option_order", questions, model=model)

    page = Page(tmp_path / "out/report.html")
    assert f"{MARKUP}what did the screen do" in page.text and f"llm {MARKUP}" in page.text
    assert "In the study: SeViLA" in page.text and page.pictures()
    assert {tag for tag, _ in page.tags} >= {"svg", "polyline"}
    assert {tag for tag, _ in page.tags}.isdisjoint({"script", "link", "iframe", "object"})
    assert not any(name.startswith("on") for _, attributes in page.tags for name in attributes)
    assert all(attributes["href"][0] == "#" for _, attributes in page.tags if "href" in attributes)
    assert "url(" not in page.text and "@import" not in page.text


def test_a_flipped_example_shows_what_the_agent_saw_on_each_side(story, tmp_path):
    rows = read_rows(story / "questions.jsonl")
    row = next(row for row in rows if row["options"][row["answer"]] != min(row["options"]))
    audit_story(story, tmp_path / "out", "SOUND", "neg_vqa", write_rows(tmp_path / "one.jsonl", [row]))
    colours = list(map(colour_of, Page(tmp_path / "out/report.html").pictures()))
    cited = {row["question"].split()[-1].rstrip("?"), row["options"][row["answer"]].split()[-1]}
    assert set(colours[:3]) == cited
    assert len(colours) == 6 and cited.isdisjoint(colours[3:])
