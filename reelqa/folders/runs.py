"""Answering a questions file, resumably."""

import threading
import time
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from reelqa.answer import Evidence, Step
from reelqa.batch import Task, has_failed, is_done, run_batch
from reelqa.cluster import connect
from reelqa.engine import Engine, checked_question
from reelqa.errors import UsageError
from reelqa.estimate import Estimate, estimate
from reelqa.folders import asking, indexer
from reelqa.folders.shelf import Shelf, name_among
from reelqa.journal import Row, open_journal, read_journal
from reelqa.memory.results import digest
from reelqa.progress import Event
from reelqa.questions import Question
from reelqa.settings import is_about_spending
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
    engine, set_up = engine.for_run(), _set_up(engine)
    keys = _keys(set_up, questions)
    if any(
        not has_failed(row) and not str(row.get("key")).startswith(set_up)
        for row in read_journal(out).values()
    ):
        raise UsageError(
            f"{out} holds rows that were not made under these settings. Use the earlier ones to resume it, "
            "or give another --out."
        )

    # This also refuses a wrong agent before anything is written.
    estimate_run(engine, root, files, questions, out).announce(engine.report)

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
        started, shelf = time.perf_counter(), None
        try:
            question = checked_question(asked.question, asked.options)
            shelf = Shelf(engine, root, files, without_stages, cancel)
            answer = asking.ask(shelf, *question, None, False)
        except Exception as error:
            return failed_row(asked.question, error, shelf.common.meter.usage if shelf else None)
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
        assert engine.run_allowance
        engine.run_allowance.count_earlier(journal.rows.values())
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


def estimate_run(
    engine: Engine, root: Path, files: Mapping[str, Path], questions: Sequence[Question], out: Path | None
) -> Estimate:
    """For the questions that `out` has not answered. One to the whole folder is taken to need one video."""

    @cache
    def view_of(video: str | None) -> View:
        name = name_among(files, video or next(iter(files), None), root)
        return engine.open(files[name], name)

    rows, keys = read_journal(out) if out else {}, _keys(_set_up(engine), questions)
    left = [
        Asked(each.id, each.video or each.id, each.question, each.options, partial(view_of, each.video))
        for each in questions
        if not (is_done(rows, each.id) and rows[each.id].get("key") == keys[each.id])
    ]
    return estimate(engine, left)


def _keys(set_up: str, questions: Sequence[Question]) -> dict[str, str]:
    return {each.id: f"{set_up}-{digest(each.question, each.video, each.options)[:8]}" for each in questions}


def _set_up(engine: Engine) -> str:
    values = engine.settings.model_dump(mode="json", exclude_defaults=True)
    kept = {
        name: value
        for name, value in values.items()
        if not (name.endswith(_HARMLESS) or is_about_spending(name))
    }
    return digest(kept | {"agent": engine.settings.agent}, engine.prompts.versions())[:8]
