"""Many tasks at once, each kept in a journal as it finishes."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from reelqa.errors import Cancelled, ModelError, ReelqaError, RunCapError, StoreError
from reelqa.journal import Journal, Row
from reelqa.progress import Progress, Report

# This many failures in a row with one message mean that the set-up is at fault, not the tasks.
_ALIKE_AT_START = 5
_ALIKE_LATER = 50
_FAULTS_OF_ONE_TASK = ("video", "data", "program", RunCapError.kind)
_SPENT = ("model_calls", "input_tokens", "output_tokens", "cost")


class Task(NamedTuple):
    id: str
    group: str  # tasks that share work, such as the questions about one video
    run: Callable[[threading.Event], Row]  # takes the event that cancels it; may return a `failure`


def failure(error: Exception) -> Row:
    """The fields of a failed task's row. Errors that are not ours come from a user's agent, or are bugs."""
    if isinstance(error, Cancelled | StoreError):
        raise error
    if not isinstance(error, ReelqaError):
        return {"status": "error", "error": f"{type(error).__name__}: {error}", "error_kind": "crash"}
    kind = getattr(error, "kind", type(error).__name__.removesuffix("Error").lower())
    return {"status": "error", "error": str(error), "error_kind": kind}


def has_failed(row: Row) -> bool:
    return row.get("status") == "error"


def is_done(rows: Mapping[str, Row], id_: str) -> bool:
    return id_ in rows and not has_failed(rows[id_])


def run_batch(
    tasks: Sequence[Task], journal: Journal, workers: int, report: Report, label: str, in_turn: bool = False
) -> None:
    """Run the tasks that the journal lacks or holds as failed.

    A group's first task runs before its others, which would otherwise all pay for the same captions.
    With `in_turn`, groups do not overlap, so a local model keeps each one's prefix in its cache.
    At a run's cap no further task starts, and those in flight go as far as the cap lets them.
    """
    unique = {task.id: task for task in tasks}
    untried = [task for task in unique.values() if task.id not in journal.rows]
    failed = [task for task in unique.values() if has_failed(journal.rows.get(task.id, {}))]
    groups: dict[str, list[Task]] = {}
    for task in untried + failed:
        groups.setdefault(task.group, []).append(task)
    shared = {name for name, group in groups.items() if in_turn and len(group) > 1}
    ready = deque(group.pop(0) for group in groups.values())
    done = len(unique) - len(untried) - len(failed)
    cancel, streak = threading.Event(), _Streak()
    running: dict[Future[Row], Task] = {}
    capped = ""
    with ThreadPoolExecutor(workers) as pool:
        try:
            while ready or running:
                report(Progress(label, done, len(unique), "questions"))
                while ready and len(running) < workers:
                    if any(
                        task.group in shared and task.group != ready[0].group for task in running.values()
                    ):
                        break
                    task = ready.popleft()
                    running[pool.submit(_finish, task, journal, cancel)] = task
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    ready.extendleft(reversed(groups.pop(running.pop(future).group, [])))
                    streak.add(row := future.result())
                    done += 1
                    if row.get("error_kind") == RunCapError.kind:
                        capped = row["error"]
                if capped:
                    ready.clear()
        finally:
            cancel.set()
            report(Progress(label, len(unique), len(unique), "questions"))
    if capped:
        finished = sum(is_done(journal.rows, id_) for id_ in unique)
        raise RunCapError(
            f"Stopped with {finished} of {len(unique)} questions done, which are kept. {capped}"
        )


def _finish(task: Task, journal: Journal, cancel: threading.Event) -> Row:
    try:
        fields = task.run(cancel)
    except Exception as error:
        fields = failure(error)
    row = {"id": task.id, **fields}
    if "usage" in row and (earlier := journal.rows.get(task.id, {}).get("usage")):
        # A failed try was paid for too, and its row is about to be replaced.
        row["usage"] |= {
            name: row["usage"].get(name, 0) + earlier[name] for name in _SPENT if name in earlier
        }
    journal.append(row)
    return row


class _Streak:
    def __init__(self) -> None:
        self._message, self._length, self._limit = "", 0, _ALIKE_AT_START

    def add(self, row: Row) -> None:
        if not has_failed(row):
            self._length, self._limit = 0, _ALIKE_LATER
        elif not row["error_kind"].startswith(_FAULTS_OF_ONE_TASK):
            self._length = self._length + 1 if row["error"] == self._message else 1
            self._message = row["error"]
            if self._length >= self._limit:
                raise ModelError(
                    f"Stopped, as {self._length} questions in a row failed alike: {self._message}\n"
                    "Finished work is kept. Fix that, and run the command again."
                )
