import pytest

from reelqa import Library
from reelqa.errors import BudgetError, ModelError
from reelqa.tools import caption, localize, retrieve, verify_action, vqa
from reelqa.video.view import View
from tests.scripted_models import ScriptedChat, colour_models, see_colours


@pytest.fixture
def kit(colours):
    return Library(colours, **colour_models()).kit()


def test_each_tool_works_alone(kit):
    frames = kit.view.uniform(3)
    assert caption(kit, frames) == ["It is red.", "It is green.", "It is blue."]
    assert [odds > 0 for odds in verify_action(kit, "a green wall", frames)] == [False, True, False]
    assert vqa(kit, ["Which colour?"], frames[2:]) == [["It is blue."]]
    [(frame, [box])] = localize(kit, "red wall", frames).items()
    assert (frame, box.frame_index, box.xyxy) == (frames[0], frames[0].index, (0.1, 0.2, 0.8, 0.9))
    assert retrieve(kit, "something green", 1)[0].span == (8.0, 16.0)
    assert [call.tool for call in kit.calls] == ["caption", "verify_action", "vqa", "localize", "retrieve"]


def test_a_static_stretch_is_embedded_once(kit):
    retrieve(kit, "red")
    retrieve(kit, "blue")
    assert kit.models.embedder.images == ["red", "green", "blue"]


def test_a_warm_index_does_not_leak_a_hidden_span(colours):
    library = Library(colours, **colour_models())
    retrieve(library.kit(), "green")
    hits = retrieve(library.engine.kit(library.view().without([(8, 16)])), "green", 9)
    assert sorted(hit.span for hit in hits) == [(0.0, 8.0), (16.0, 24.0)]


def test_tools_work_on_captions_alone(colours):
    engine = Library(colours, **colour_models()).engine
    kit = engine.kit(View.of_captions("clip", ["a red car", "a blue van", "a green bus"]))
    frames = kit.view.samples
    assert retrieve(kit, "blue", 1)[0].span == (1.0, 2.0)
    assert list(localize(kit, "bus", frames)) == frames[2:]
    assert [odds > 0 for odds in verify_action(kit, "red", frames)] == [True, False, False]
    assert not any(prompt.pictures for prompt in kit.models.llm.prompts)


def test_results_are_keyed_by_model_and_prompt(colours, tmp_path):
    def calls(model_id, **settings):
        kit = Library(colours, model=ScriptedChat(see_colours, model_id), **settings).kit()
        caption(kit, kit.view.uniform(2))
        return kit.meter.usage.model_calls

    (tmp_path / "caption.toml").write_text('user = "Name the colour."')
    assert [calls("one"), calls("one"), calls("two"), calls("one", prompts=tmp_path)] == [2, 0, 2, 2]


def test_replies_before_a_failure_are_kept_and_the_failure_is_not(colours):
    def fail_on_blue(prompt):
        if (text := see_colours(prompt)) == "It is blue.":
            raise ModelError("down")
        return text

    kit = Library(colours, model=ScriptedChat(fail_on_blue)).kit()
    with pytest.raises(ModelError):
        vqa(kit, ["Colour?"], kit.view.uniform(3))
    kit = Library(colours, model=ScriptedChat(see_colours)).kit()
    assert vqa(kit, ["Colour?"], kit.view.uniform(3))[0][2] == "It is blue."
    assert (kit.meter.usage.model_calls, kit.meter.usage.cached_calls) == (1, 2)


def test_a_cap_stops_calls_before_they_are_made(colours):
    kit = Library(colours, max_calls=2, **colour_models()).kit()
    with pytest.raises(BudgetError, match="max_calls"):
        caption(kit, kit.view.uniform(3))
    assert kit.models.vlm.prompts == []
