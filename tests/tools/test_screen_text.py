import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from reelqa import Engine
from reelqa.tools import read_text, screen_text
from reelqa.video.view import View
from tests.scripted_models import colour_models
from tests.synthetic import write_video

SIZE = (320, 180)
PLACES = {"magenta": (20, 20, 120, 32), "cyan": (20, 60, 120, 72)}
TALK = [(["magenta"], 10), (["magenta", "cyan"], 10), ([], 5), (["cyan"], 2), (["magenta"], 103)]


def blotches(chance, size):
    return Image.fromarray(chance.integers(0, 255, (9, 16), np.uint8)).resize(size).convert("RGB")


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Slides with noise and an inset that never rests."""
    chance, pictures = np.random.default_rng(0), []
    for words, seconds in TALK:
        for _ in range(seconds):
            picture = Image.fromarray(chance.normal(240, 3, SIZE[::-1]).astype(np.uint8)).convert("RGB")
            picture.paste(blotches(chance, (64, 36)), (256, 144))
            for word in words:
                picture.paste(word, PLACES[word])
            pictures.append(picture)
    return write_video(tmp_path_factory.mktemp("talk") / "talk.mp4", pictures, fps=1)


@pytest.fixture
def engine():
    return Engine(**colour_models())


def whole_frames_read(engine):
    return sum(width * height for width, height in engine.models.text_reader.sizes) / (960 * 540)


def test_each_state_of_the_slides_is_read_from_a_few_crops(engine, talk):
    kit = engine.kit(engine.open(talk))
    passages = screen_text(kit)
    assert [(each.span, each.text, each.frame.index) for each in passages] == [
        ((0, 10), "magenta", 0),
        ((10, 20), "magenta\ncyan", 10),
        ((25, 27), "cyan", 25),
        ((27, 130), "magenta", 27),
    ]
    assert kit.meter.usage.model_calls == len(engine.models.text_reader.sizes)
    assert whole_frames_read(engine) < 10
    kit = engine.kit(kit.view)
    assert screen_text(kit) == passages and kit.meter.usage.model_calls == 0


def test_a_span_costs_only_its_stretch_and_is_the_same_cold_or_warm(engine, talk):
    kit = engine.kit(engine.open(talk))
    cold = screen_text(kit, (122, 125))
    assert [each.text for each in cold] == ["magenta"] and kit.meter.usage.model_calls <= 4
    screen_text(kit)
    assert screen_text(kit, (122, 125)) == cold


def test_moving_footage_costs_a_read_every_few_seconds(engine, tmp_path):
    chance = np.random.default_rng(0)
    path = write_video(tmp_path / "busy.mp4", [blotches(chance, SIZE) for _ in range(60)], fps=1)
    assert screen_text(engine.kit(engine.open(path))) == []
    assert 10 <= whole_frames_read(engine) <= 18


def test_a_recorder_that_writes_one_frame_a_slide(engine, tmp_path):
    slides = [Image.new("RGB", SIZE, colour) for colour in ("magenta", "cyan", "magenta", "white")]
    path = write_video(tmp_path / "sparse.mkv", slides, times_s=[0, 3, 6, 20], fps=1)
    assert [each.span for each in screen_text(engine.kit(engine.open(path)))] == [(0, 3), (3, 6), (6, 20)]


def test_views_hide_and_reorder_text_even_once_it_is_known(engine, talk):
    view = engine.open(talk)
    screen_text(engine.kit(view))
    assert [(each.span, each.text) for each in screen_text(engine.kit(view.only([(21, 27)])))] == [
        ((25, 27), "cyan")
    ]
    assert screen_text(engine.kit(view.blind())) == []
    captions = engine.kit(View.of_captions("talk", ["a slide"]))
    assert screen_text(captions) == [] and read_text(captions, captions.view.samples) == [""]
    part = view.only([(5, 27)])
    ordered, shuffled = (read_text(engine.kit(each), part.samples) for each in (part, part.shuffled(1)))
    assert shuffled != ordered and sorted(shuffled) == sorted(ordered)
    assert screen_text(engine.kit(part.shuffled(1))) != screen_text(engine.kit(part))


@pytest.mark.real_models
def test_real_ocr_reads_a_list_as_it_grows_and_changes(tmp_path, capfd):
    states = [["Budget 2031"], ["Budget 2031", "Travel costs 480"], ["Budget 2031", "Travel costs 430 euros"]]
    pictures = []
    for lines in states:
        picture = Image.new("RGB", (960, 540), "white")
        ImageDraw.Draw(picture).text(
            (60, 60), "\n".join(lines), "gray", ImageFont.load_default(26), spacing=10
        )
        pictures += [picture] * 2
    engine = Engine()
    kit = engine.kit(engine.open(write_video(tmp_path / "list.mp4", pictures, fps=1)))
    passages = screen_text(kit)
    assert [each.text.splitlines() for each in passages] == states
    assert read_text(kit, [passages[-1].frame]) == [passages[-1].text]
    assert capfd.readouterr() == ("", "")
