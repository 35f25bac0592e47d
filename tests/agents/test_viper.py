from statistics import median

import pytest

from reelqa import Library
from reelqa.agents import sandbox
from reelqa.agents.sandbox import ProgramError
from reelqa.errors import ModelError
from reelqa.prompts import PromptBook
from tests.scripted_models import ScriptedChat, colour_models, see_colours


def ask(video, program, **models):
    writer = ScriptedChat(lambda prompt: program if prompt.examples else see_colours(prompt), id=program)
    library = Library(video, **colour_models() | {"llm": writer} | models)
    return library.ask("What colour is it?", ["red", "green", "blue"], agent="viper")


@pytest.mark.parametrize(
    ("program", "choice"),
    [
        ('answer(caption(find(video, "green")))', 1),
        ('Here it is:\n```python\nanswer(ask(part("end"), "Colour?"))\n```\nIt looks at the end.', 2),
        ('answer(caption(after([f for f in video if verify(f, "green")])))', 2),
        ("answer(caption(before(video[8:])))", 0),
        ('answer("blue" if count(video[-1], "blue") == 1 else "red")', 2),
    ],
)
def test_the_program_decides_where_to_look(colours, program, choice):
    answer = ask(colours, program)
    assert answer.choice == choice
    assert median(answer.evidence[0].frame_times_s) // 8 == choice


def test_the_prompts_own_programs_run_on_a_few_frames(colours):
    for _, program in PromptBook().build("viper", question="?").examples:
        answer = ask(colours, program)
        assert answer.choice is not None and answer.usage.frames_seen <= 3


@pytest.mark.parametrize(
    ("program", "kind"),
    [
        ("answer(caption(video)", "syntax"),
        ("answer(zoom(video))", "runtime"),
        ('answer(caption("video"))', "runtime"),
        ("answer(open(PATH).read())", "runtime"),
        ("import os\nanswer(os.environ)", "runtime"),
        ("print(caption(video))", "no_answer"),
        ("while True:\n    pass", "time"),
        ('answer(len("x" * 10**9))', "memory"),
        (
            'for n in range(99):\n  try:\n    part("end")\n  except Exception:\n    pass\nanswer("red")',
            "calls",
        ),
    ],
)
def test_a_failed_program_is_an_error_of_its_kind(colours, monkeypatch, capfd, program, kind):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.2)
    with pytest.raises(ProgramError) as caught:
        ask(colours, program.replace("PATH", repr(__file__)))
    assert caught.value.kind == f"program_{kind}"
    assert capfd.readouterr().out == ""


def test_a_program_cannot_turn_a_failed_model_call_into_a_guess(colours):
    def down(prompt):
        raise ModelError("The server is down.")

    with pytest.raises(ModelError, match=r"^The server is down"):
        ask(colours, 'try:\n  caption(video)\nexcept Exception:\n  answer("red")', vlm=ScriptedChat(down))
