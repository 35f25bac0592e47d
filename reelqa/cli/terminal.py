"""Showing progress on stderr and results on stdout."""

import json
import re
import threading
from collections.abc import Sequence
from typing import Self

from rich import progress as bars
from rich.console import Console
from rich.filesize import decimal
from rich.text import Text

from reelqa.answer import Answer, Evidence, Step
from reelqa.progress import Event, Notice, Progress
from reelqa.spans import clock

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    """Text from a model or a file name must not steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


class Reporter:
    """A progress callback that draws bars with the time left, and prints stages as they finish."""

    def __init__(self, *, stages: bool = True, trace: bool = False) -> None:
        self._console, self._stages, self._trace = console(stderr=True), stages, trace
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TextColumn("{task.fields[amount]}"),
            bars.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._tasks: dict[str, bars.TaskID] = {}
        self._noticed: set[Notice] = set()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.stop()

    def __call__(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, Progress):
                self._advance(event)
            elif isinstance(event, Notice):
                if event not in self._noticed:  # each question of a run may give the same one
                    self._noticed.add(event)
                    self._console.print(plain(event.message), style="yellow")
            elif self._stages:
                self._console.print(step_text(event, calls=self._trace), style="dim")

    def _advance(self, event: Progress) -> None:
        if event.done >= event.total:
            if event.task in self._tasks:
                self._bars.remove_task(self._tasks.pop(event.task))
            return
        amount = f"{event.done:.0f}/{event.total:.0f} {event.unit}" if event.unit else ""
        if event.unit == "bytes":
            amount = f"{decimal(int(event.done))} of {decimal(int(event.total))}"
        if event.task not in self._tasks:
            total = event.total if event.unit else None
            self._tasks[event.task] = self._bars.add_task(plain(event.task), total=total, amount=amount)
            if event.unit == "bytes" and not self._console.is_terminal:
                self._console.print(f"{plain(event.task)} ({decimal(int(event.total))})")
        self._bars.update(self._tasks[event.task], completed=event.done, amount=amount)


def step_text(step: Step, *, calls: bool) -> str:
    lines = [f"{step.stage}: {step.summary}"]
    for call in step.calls if calls else ():
        arguments = ", ".join(
            f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.arguments.items()
        )
        lines.append(f"  {call.tool}({arguments}) -> {json.dumps(call.result, ensure_ascii=False)}")
    return plain("\n".join(lines))


def evidence_lines(evidence: Sequence[Evidence]) -> list[str]:
    lines = []
    for item in evidence:
        frames = f"frames {', '.join(map(str, item.frame_indices))}" if item.frame_indices else ""
        span = f"{clock(item.start_s, 1)}-{clock(item.end_s, 1)}"
        recorded = item.recorded_at and f"recorded {item.recorded_at[:19].replace('T', ' ')}"
        note = item.note if item.kind == "frames" else f'{item.kind}: "{item.note}"'
        parts = [item.video, span, recorded, frames, " ".join(note.split())]
        lines.append(plain("  ".join(part for part in parts if part)))
    return lines


def print_answer(answer: Answer) -> None:
    out = console()
    letter = "" if answer.choice is None else f"({chr(ord('A') + answer.choice)}) "
    headline = Text(plain(letter + answer.answer), style="bold")
    if answer.status == "answered" and not answer.grounded:
        headline = Text.assemble(("A guess, not grounded in the video: ", "yellow"), headline)
    if answer.confidence is not None:
        headline.append(f"  (confidence {answer.confidence:.2f})", style="not bold dim")
    out.print(headline)
    for line in evidence_lines(answer.evidence):
        out.print(f"  {line}")
    if answer.coverage:
        out.print(str(answer.coverage), style="yellow")
