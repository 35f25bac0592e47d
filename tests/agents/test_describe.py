import json

from typer.testing import CliRunner

from reelqa import Engine, Library
from reelqa.cli import app
from reelqa.evals.runner import evaluate
from reelqa.video.view import View
from tests.scripted_models import colour_models, colour_of
from tests.scripted_server import ScriptedServer
from tests.synthetic import scenes, write_video


def test_events_are_in_order_and_a_returning_scene_is_told_once(tmp_path):
    write_video(tmp_path / "a.mp4", scenes(("red", 3), ("blue", 4), ("red", 2)))
    answer = Library(tmp_path, **colour_models()).ask("Describe the video.", agent="describe", video="a")
    assert answer.answer == "It is red. It is blue."
    events = [(event.start_s, event.end_s, event.note) for event in answer.evidence]
    assert events == [(0, 3, "It is red."), (3, 7, "It is blue."), (7, 9, "It is red.")]


def test_a_long_video_costs_16_captions_and_like_ones_merge():
    captions = [
        "The image shows a dog running on a beach. It is sunny.",
        "a dog is running on the beach",
    ] * 900
    view = View.of_captions("long", [*captions, *["#C C opens a door"] * 1800])
    engine = Engine(**colour_models())
    answer = engine.answer(view, "Describe the video.", agent="describe")
    assert len(answer.trace[-1].calls[0].result) == 16
    assert answer.answer == "A dog running on a beach. C opens a door."
    assert [(event.start_s, event.end_s) for event in answer.evidence] == [(0, 1800), (1800, 3600)]
    assert engine.answer(view.blind(), "Describe the video.", agent="describe").status == "not_found"


def test_the_command_prints_the_paragraph_and_its_events(colours):
    with ScriptedServer(lambda request: colour_of(request.images[0])) as server:
        result = CliRunner().invoke(
            app, ["describe", str(colours), "--model=openai:any", f"--base-url={server.url}"]
        )
    assert result.stdout.splitlines()[:4] == [
        "Red. Green. Blue.",
        "",
        "00:00-00:08  Red.",
        "00:08-00:16  Green.",
    ]


def test_the_paragraph_benchmark_runs_this_agent(colours, tmp_path):
    references = {"v_colours": "It is red. It is green. It is blue."}
    (tmp_path / "anet_entities_val_1_para.json").write_text(json.dumps(references))
    run = evaluate(
        "activitynet_para", tmp_path, videos=colours.parent, out=tmp_path / "run", **colour_models()
    )
    assert run.scores.metrics["rouge_l"].value == 100
