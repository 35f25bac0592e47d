"""Models, memory and settings together: enough to run any agent on any view."""

import copy
import threading
import time
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self

from reelqa.answer import Answer
from reelqa.errors import UsageError
from reelqa.graphs import load_agent
from reelqa.memory.home import Memory
from reelqa.memory.working import WorkingMemory
from reelqa.models.checkpoint import Runtime
from reelqa.models.registry import Models, build_models
from reelqa.progress import Report, silent
from reelqa.prompts import LETTERS, PromptBook
from reelqa.settings import load_settings
from reelqa.tools import Kit
from reelqa.tools.caps import Allowance, Tariff
from reelqa.tools.meter import Meter
from reelqa.video.view import View

MAX_QUESTION_CHARACTERS = 4000
MAX_OPTION_CHARACTERS = 2000
_MAX_STAGES = 64


class Engine:
    """Keywords are settings. A model role (`vlm`, `llm`, `embedder`, ...) also takes a model object."""

    def __init__(
        self, *, progress: Report | None = None, config: Path | str | None = None, **settings: Any
    ) -> None:
        roles = ["model", *(field.name for field in fields(Models))]
        objects = {r: settings.pop(r) for r in roles if not isinstance(settings.get(r), str | None)}
        self.settings = load_settings(config, **settings)
        self.report = progress or silent
        self.prompts = PromptBook(self.settings.prompts)
        self.memory = Memory(self.settings.home, self.settings.cache_gb)
        runtime = Runtime(self.memory.results, self.settings.device, self.settings.precision, self.report)
        if both := objects.pop("model", None):
            objects = {role: both for role in ("vlm", "llm") if not settings.get(role)} | objects
        for role, lender in (("llm", "vlm"), ("judge", "llm")):
            if lender in objects and getattr(self.settings, role) is None:
                objects.setdefault(role, objects[lender])
        self.models = replace(build_models(self.settings, runtime), **objects)
        self.tariff = Tariff(self.settings, self.models)
        self.run_allowance: Allowance | None = None

    def for_run(self) -> Self:
        """An engine whose questions share the `max_run_*` caps. Runs given such an engine share them too."""
        engine = copy.copy(self)
        engine.run_allowance = self.run_allowance or Allowance(self.settings, of_run=True)
        return engine

    def meter(self, cancel: threading.Event | None = None) -> Meter:
        """A fresh count of calls, for one question."""
        allowances = [Allowance(self.settings), *filter(None, [self.run_allowance])]
        return Meter(self.memory.results, self.tariff, allowances, cancel)

    def open(self, path: Path, name: str | None = None) -> View:
        """The whole of a video file. `name` is how evidence will cite it."""
        return View.of_file(path, name or path.name, *self.memory.identify(path))

    def kit(self, view: View, progress: Report | None = None, cancel: threading.Event | None = None) -> Kit:
        """What a tool or an agent needs to work on this view, with a fresh count of calls."""
        meter = self.meter(cancel)
        return Kit(
            view, self.models, self.memory, self.prompts, self.settings, meter, progress or self.report
        )

    def answer(
        self, view: View, question: str, options: Sequence[str] = (), agent: str | None = None
    ) -> Answer:
        return run_agent(self.kit(view), question, options, agent)


def checked_question(question: str, options: Sequence[str] = ()) -> tuple[str, tuple[str, ...]]:
    if not any(character.isalnum() for character in question):
        raise UsageError('The question is empty. Ask something, such as "What does the man carry?"')
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"The question has {len(question)} characters. Keep it to {MAX_QUESTION_CHARACTERS}."
        )
    if isinstance(options, str) or len(options) == 1 or len(options) > len(LETTERS):
        raise UsageError(f"Give a list of 2 to {len(LETTERS)} options, each with its own -o, or none at all.")
    for letter, option in zip(LETTERS, options, strict=False):
        if not option.strip() or len(option) > MAX_OPTION_CHARACTERS:
            raise UsageError(
                f"Option {letter} is empty or too long. Use 1 to {MAX_OPTION_CHARACTERS} characters."
            )
    return question.strip(), tuple(option.strip() for option in options)


def run_agent(kit: Kit, question: str, options: Sequence[str] = (), agent: str | None = None) -> Answer:
    started = time.perf_counter()
    start = WorkingMemory(*checked_question(question, options))
    graph = load_agent(agent or kit.settings.agent)
    from langsmith import tracing_context

    # A LANGSMITH_TRACING variable meant for another program would upload every question.
    with tracing_context(enabled=False):
        end = WorkingMemory(**graph.invoke(start, {"recursion_limit": _MAX_STAGES}, context=kit))
    return Answer(
        question=start.asked,
        status=end.status,
        answer=end.answer,
        choice=end.choice,
        grounded=end.grounded,
        confidence=None if end.confidence is None else round(end.confidence, 3),
        evidence=end.evidence,
        usage=kit.meter.usage.model_copy(update={"seconds": round(time.perf_counter() - started, 2)}),
        trace=end.trace,
    )
