"""A benchmark whose questions ask which colour followed another."""

import random

from reelqa.audit import audit
from tests.evals.colour_runs import write_rows
from tests.scripted_models import COLOURS, ScriptedChat, colour_models, see_colours
from tests.synthetic import scenes, write_video

VIDEO_COUNT = 12


def write_story(folder):
    """Five colours in turn. The third, which is the answer, lasts longest."""
    chance, rows = random.Random(1), []
    for number in range(VIDEO_COUNT):
        story = chance.sample(list(COLOURS), 5)
        write_video(
            folder / f"v{number}.mp4", scenes(*zip(story, (2, 2, 3, 2, 2), strict=True), fps=2), fps=2
        )
        options = [f"turn {colour}" for colour in COLOURS if colour != story[1]]
        rows.append(
            {"id": f"q{number}", "video": f"v{number}", "type": ("TN", "CW")[number % 2], "spans": [[2, 7]]}
            | {"question": f"what did the screen do after it turned {story[1]}?"}
            | {"options": options, "answer": options.index(f"turn {story[2]}")}
        )
    write_rows(folder / "questions.jsonl", rows)
    return folder


def write_or_see(prompt):
    text = prompt.parts[-1]
    if text.startswith("Reword: "):
        return f"Tell me, {text.removeprefix('Reword: ')}"
    is_caption = prompt.pictures and not (prompt.choices or prompt.schema or "Question:" in text)
    return "A lamp shines." if is_caption else see_colours(prompt)


def audit_story(story, out, agent, probes, questions=None, **keywords):
    agent = f"tests.audit.flawed_agents:{agent}" if agent.isupper() else agent
    keywords = colour_models() | {"model": ScriptedChat(write_or_see), "videos": story} | keywords
    annotations = questions or story / "questions.jsonl"
    return audit("custom", annotations, out=out, agent=agent, probes=probes, concurrency=1, **keywords)


def only_agent(result):
    [agent] = result.agents.values()
    return agent
