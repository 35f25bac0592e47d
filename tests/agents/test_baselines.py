from reelqa import Library
from tests.scripted_models import colour_models

OPTIONS = ["yellow", "green", "white"]


def ask(path, agent, **settings):
    models = colour_models()
    return Library(path, agent=agent, **models, **settings).ask("Which colour is shown?", OPTIONS), models[
        "model"
    ]


def test_blind_sees_nothing(colours):
    answer, model = ask(colours, "blind")
    assert (answer.choice, answer.grounded, answer.usage.frames_seen, len(model.prompts)) == (0, False, 0, 1)


def test_direct_sees_eight_timed_frames_and_cites_some(colours):
    answer, model = ask(colours, "direct")
    assert (answer.answer, answer.usage.frames_seen) == ("green", 8)
    assert model.prompts[0].parts[0] == "\nFrame from 00:01:"
    assert answer.evidence[0].frame_times_s == [1.5]


def test_jcef_captions_its_share_of_the_seconds(colours):
    answer, model = ask(colours, "jcef", frame_share=0.5)
    assert (answer.answer, answer.usage.frames_seen, model.prompts[-1].pictures) == ("green", 12, [])


def test_a_users_own_agent_plugs_in(colours, examples):
    answer, _ = ask(colours, f"{examples / 'own_agent.py'}:AGENT")
    assert [step.stage for step in answer.trace] == ["look_at_best_match"]
    assert len(answer.evidence[0].frame_indices) == 1
