"""A small benchmark about coloured videos."""

import json

from reelqa.evals.runner import evaluate
from tests.scripted_models import colour_models
from tests.synthetic import scenes, write_video

COLOURS = ["red", "green", "blue"]
QUESTIONS = {"what colour is the wall": "DO", "why is the wall so bright": "CW", "where is the wall": "DC"}


def write_benchmark(folder):
    """Three videos of one colour each, with three questions on each."""
    rows = []
    for gold, colour in enumerate(COLOURS):
        write_video(folder / f"{gold}.mp4", scenes((colour, 4)))
        rows += [
            {"id": f"{gold}-{number}", "video": str(gold), "question": question, "type": kind}
            | {"options": COLOURS, "answer": gold, "spans": [[0, 4]], "duration": 4}
            for number, (question, kind) in enumerate(QUESTIONS.items())
        ]
    write_rows(folder / "questions.jsonl", rows)
    return folder


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def run_on(benchmark, out, agent="direct", questions=None, **keywords):
    keywords = colour_models() | {"videos": benchmark} | keywords
    return evaluate("custom", questions or benchmark / "questions.jsonl", out=out, agent=agent, **keywords)
