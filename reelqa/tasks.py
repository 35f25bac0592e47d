"""Questions as tasks of a batch, answered in this process or, a video at a time, on a cluster."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from reelqa.answer import Answer, Step, Usage
from reelqa.batch import Task, failure, is_done
from reelqa.cluster import Cluster
from reelqa.engine import Engine, run_agent
from reelqa.journal import Journal, Row
from reelqa.progress import Event, Notice
from reelqa.video.view import View

# Wraps a worker's engine. The second value returns to the client, as it stands when the video is done.
Watch = Callable[[Engine], tuple[Engine, Any]]


class Asked(NamedTuple):
    id: str
    video: str
    question: str
    options: Sequence[str]
    view: Callable[[], View]


def local_tasks(engine: Engine, questions: Sequence[Asked]) -> list[Task]:
    return [Task(asked.id, asked.video, partial(answer_row, engine, asked)) for asked in questions]


def cluster_tasks(
    cluster: Cluster,
    questions: Sequence[Asked],
    journal: Journal,
    watch: Watch | None = None,
    on_watched: Callable[[Any], None] = lambda _: None,
) -> list[Task]:
    """A video's first task sends all its open questions to one worker; its others collect their rows."""
    waiting: dict[str, list[Asked]] = {}
    for asked in questions:
        if not is_done(journal.rows, asked.id):
            waiting.setdefault(asked.video, []).append(asked)
    rows: dict[str, Row] = {}

    def send(group: list[Asked], cancel: threading.Event) -> None:
        opened = []
        for asked in group:
            try:
                opened.append((asked, asked.view()))
            except Exception as error:
                rows[asked.id] = failed_row(asked.question, error)
        texts = [(asked.question, asked.options) for asked, _ in opened]
        try:
            if opened:
                answers, seen = cluster.run(
                    _answer_video, [v for _, v in opened], texts, watch, cancel=cancel
                )
                on_watched(seen)
                rows.update(zip((asked.id for asked, _ in opened), answers, strict=True))
        except Exception as error:
            rows.update({asked.id: failed_row(asked.question, error) for asked, _ in opened})

    def run(asked: Asked, cancel: threading.Event) -> Row:
        send(waiting.pop(asked.video, []), cancel)
        return rows.pop(asked.id)

    return [Task(asked.id, asked.video, partial(run, asked)) for asked in questions]


def failed_row(question: str, error: Exception, usage: Usage | None = None) -> Row:
    return Answer(question=question, usage=usage or Usage()).model_dump(mode="json") | failure(error)


def answer_row(engine: Engine, asked: Asked, cancel: threading.Event | None = None) -> Row:
    started = time.perf_counter()
    steps: list[Step] = []

    def report(event: Event) -> None:
        if isinstance(event, Step):
            steps.append(event)
        elif isinstance(event, Notice):
            engine.report(event)

    kit = None
    try:
        with closing(asked.view()) as view:
            kit = engine.kit(view, report, cancel)
            return run_agent(kit, asked.question, asked.options).model_dump(mode="json")
    except Exception as error:
        answer = Answer(question=asked.question, trace=steps)
        if kit:  # a failure keeps its cost, and the calls that led to it
            answer.usage = kit.meter.usage.model_copy(
                update={"seconds": round(time.perf_counter() - started, 2)}
            )
            answer.trace += [Step(stage="failed", calls=kit.calls)] if kit.calls else []
        return answer.model_dump(mode="json") | failure(error)


def _answer_video(
    engine: Engine, views: Sequence[View], texts: Sequence[tuple[str, Sequence[str]]], watch: Watch | None
) -> tuple[list[Row], Any]:
    engine, seen = watch(engine) if watch else (engine, None)
    questions = [
        Asked("", view.name, *text, partial(View.only, view, view.regions))
        for view, text in zip(views, texts, strict=True)
    ]
    return [answer_row(engine, asked) for asked in questions], seen
