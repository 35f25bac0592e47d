"""Answering a questions file, resumably."""

import threading
import time
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from reelqa.answer import Evidence, Step
from reelqa.batch import Task, has_failed, run_batch
from reelqa.cluster import connect
from reelqa.engine import Engine, checked_question
from reelqa.errors import UsageError
from reelqa.folders import asking, indexer
from reelqa.folders.shelf import Shelf, name_among
from reelqa.graphs import load_agent
from reelqa.journal import Row, open_journal, read_journal
from reelqa.memory.results import digest
from reelqa.progress import Event
from reelqa.questions import Question
from reelqa.tasks import Asked, cluster_tasks, failed_row, local_tasks
from reelqa.video.view import View

# Settings that are free to change while a run is unfinished.
_HARMLESS = (
    "home",
    "cache_gb",
    "concurrency",
    "timeout_s",
    "device",
    "judge",
    "prompts",
    "api_key",
    "base_url",
)


def run(
    engine: Engine,
    root: Path,
    files: Mapping[str, Path],
    questions: Sequence[Question],
    out: Path,
    scheduler: str | None,
) -> list[Row]:
    """A row's `key` names its settings and its question: an edited question is answered again."""
    load_agent(engine.settings.agent)  # a wrong name is refused before anything is written
    set_up = _set_up(engine)
    keys = {each.id: f"{set_up}-{digest(each.question, each.video, each.options)[:8]}" for each in questions}
    if any(
        not has_failed(row) and not str(row.get("key")).startswith(set_up)
        for row in read_journal(out).values()
    ):
        raise UsageError(
            f"{out} holds rows that were not made under these settings. Use the earlier ones to resume it, "
            "or give another --out."
        )

    def without_stages(event: Event) -> None:
        if not isinstance(event, Step):
            engine.report(event)

    @cache
    def shelf_of(name: str) -> Shelf:
        return Shelf(engine, root, {name: files[name]})

    def view_of(video: str) -> View:
        shelf = shelf_of(name := name_among(files, video, root))
        return shelf.open(shelf.entries[name]).view

    def ask_folder(asked: Question, cancel: threading.Event) -> Row:
        started = time.perf_counter()
        try:
            question = checked_question(asked.question, asked.options)
            answer = asking.ask(Shelf(engine, root, files, without_stages, cancel), *question, None, False)
        except Exception as error:
            return failed_row(asked.question, error)
        answer.usage.seconds = round(time.perf_counter() - started, 2)
        return answer.model_dump(mode="json")

    def finish(task: Task, cancel: threading.Event) -> Row:
        row = task.run(cancel)
        dated = [
            shelf_of(item["video"]).entries[item["video"]].dated(Evidence(**item)) for item in row["evidence"]
        ]
        return row | {"evidence": [item.model_dump(mode="json") for item in dated], "key": keys[task.id]}

    named = [
        Asked(each.id, each.video, each.question, each.options, partial(view_of, each.video))
        for each in questions
        if each.video
    ]
    with connect(engine, scheduler) as cluster, open_journal(out) as journal:
        journal.rewrite(
            [id_ for id_, row in journal.rows.items() if keys.get(id_, row.get("key")) == row.get("key")]
        )
        tasks = cluster_tasks(cluster, named, journal) if cluster else local_tasks(engine, named)
        open_ = [each for each in questions if not each.video]
        if cluster and any(each.id not in journal.rows for each in open_):
            indexer.index(Shelf(engine, root, files), cluster=cluster)
        tasks += [Task(each.id, "", partial(ask_folder, each)) for each in open_]
        tasks = [task._replace(run=partial(finish, task)) for task in tasks]
        try:
            workers = cluster.slots if cluster else engine.settings.concurrency
            in_turn = not cluster and engine.models.llm.local
            run_batch(tasks, journal, workers, engine.report, "Answering", in_turn)
        finally:
            journal.rewrite([*keys, *journal.rows])  # answers to questions that left the file stay, last
        return [journal.rows[each.id] for each in questions]


def _set_up(engine: Engine) -> str:
    values = engine.settings.model_dump(mode="json", exclude_defaults=True)
    kept = {
        name: value for name, value in values.items() if not name.endswith(_HARMLESS) and name[:4] != "max_"
    }
    return digest(kept | {"agent": engine.settings.agent}, engine.prompts.versions())[:8]
