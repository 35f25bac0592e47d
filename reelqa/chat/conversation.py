"""The conversation as a graph: read the question against the last turn, then answer it."""

import contextvars
import hashlib
import json
import os
import re
import secrets
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import takewhile
from typing import Annotated, Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.channels import UntrackedValue
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langsmith import tracing_context

from reelqa.answer import Answer, Step, Usage
from reelqa.chat import follow_up
from reelqa.chat.follow_up import Reading
from reelqa.chat.saver import TurnSaver
from reelqa.chat.turn import ChatSummary, Turn, reading_note
from reelqa.engine import checked_question
from reelqa.errors import Cancelled, ModelError, UsageError, VideoError
from reelqa.library import Library
from reelqa.models.context import Context
from reelqa.models.protocols import Prompt
from reelqa.progress import Notice, Report
from reelqa.spans import Span
from reelqa.video.view import View

_REMEMBERED_TURNS = 4  # shown to an LLM that rewrites a follow-up


class _State(TypedDict, total=False):
    turn: str  # the latest, as JSON. Earlier ones are in earlier checkpoints, so a chat grows linearly.
    reading: Annotated[Reading, UntrackedValue]


@dataclass
class _Request:
    chat: str
    typed: str
    options: Sequence[str]
    video: str | None
    report: Report
    cancel: threading.Event | None
    rewriting: Usage = field(default_factory=Usage)


class Chats:
    """The chats about one library. Each has an ID, and exists from its first answer."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self._saver = TurnSaver(library.engine.memory.home)
        self._prefix = hashlib.sha256(os.fsencode(library.path.resolve())).hexdigest()[:16] + "/"
        graph = StateGraph(_State, context_schema=_Request)
        graph.add_sequence([("resolve", self._resolve), ("answer", self._answer)]).add_edge(START, "resolve")
        self._graph = graph.compile(checkpointer=self._saver)

    @staticmethod
    def new_id() -> str:
        return secrets.token_hex(4)

    def ask(
        self,
        chat: str,
        question: str,
        options: Sequence[str] = (),
        *,
        video: str | None = None,
        progress: Report | None = None,
        cancel: threading.Event | None = None,
    ) -> Turn:
        question, options = checked_question(question, options)
        if video is not None or not self.library.path.is_dir():
            video = self.library.view(video).name
        request = _Request(chat, question, options, video, progress or self.library.engine.report, cancel)
        with tracing_context(enabled=False):
            state = self._graph.invoke({}, self._config(chat), context=request, durability="exit")
        return Turn.model_validate_json(state["turn"])

    def turns(self, chat: str, last: int | None = None) -> list[Turn]:
        """Oldest first."""
        return [self._saver.turn_in(saved) for saved in self._saver.list(self._config(chat), limit=last)][
            ::-1
        ]

    def summaries(self) -> list[ChatSummary]:
        """The latest first."""
        found = []
        for thread, count, *ends in self._saver.threads(self._prefix):
            chat = thread.removeprefix(self._prefix)
            first, last = (self._saver.get_tuple(self._config(chat, checkpoint_id=end)) for end in ends)
            if first and last:
                title, updated = self._saver.turn_in(first).typed, self._saver.turn_in(last).at
                found.append(ChatSummary(id=chat, title=title, turns=count, updated=updated))
        return found

    def delete(self, chat: str) -> None:
        self._saver.delete_thread(self._config(chat)["configurable"]["thread_id"])
        self._saver.purge_log()

    def views(self, turn: Turn) -> dict[str, View]:
        """The videos of a past turn, provided that they are still the same."""
        views = {name: self.library.view(name) for name in turn.video_ids}
        for name, view in views.items():
            if view.video_id != turn.video_ids[name]:
                raise VideoError(f"{name} has changed since that answer. Ask the question again.")
        return views

    def _config(self, chat: str, **place: Any) -> RunnableConfig:
        if not re.fullmatch(r"[\w-]{1,64}", chat, re.ASCII):
            raise UsageError("A chat's ID is 1 to 64 letters, digits, hyphens or underscores.")
        return {"configurable": {"thread_id": self._prefix + chat, **place}, "recursion_limit": 4}

    def _resolve(self, state: _State, runtime: Runtime[_Request]) -> _State:
        request, engine = runtime.context, self.library.engine
        last = Turn.model_validate_json(state["turn"]) if "turn" in state else None
        reading = follow_up.read(request.typed, request.video, last, self._duration_of)
        if last and reading.leans_on_words and not engine.models.llm.local:
            reading = replace(reading, question=self._rewrite(request, last))
        if reading.within or reading.question != request.typed:
            request.report(Step(stage="resolve", summary=reading_note(reading.question, reading.within)))
        return {"reading": reading}

    def _duration_of(self, video: str) -> float:
        return self.library.view(video).timeline.duration_s

    def _rewrite(self, request: _Request, last: Turn) -> str:
        engine = self.library.engine
        recent = reversed(self.turns(request.chat, _REMEMBERED_TURNS))
        related = takewhile(lambda turn: turn.topic == last.topic, recent)
        exchanges = [
            (turn.answer.question, json.dumps(turn.answer.answer, ensure_ascii=False)) for turn in related
        ]

        def prompt_with(count: int) -> Prompt:
            return engine.prompts.build("follow_up", exchanges=exchanges[:count][::-1], typed=request.typed)

        context = Context.of(engine.models.llm, engine.settings)
        count = context.most(len(exchanges), lambda count: [prompt_with(count)])
        if count < len(exchanges):
            request.report(Notice(f"Only the last {count} turns fit the LLM's context, and were read."))
        # Past the call cache, which could not tell which video these words are about when it is forgotten.
        meter = engine.meter(request.cancel)
        [reply] = meter.replies(engine.models.llm, [prompt_with(count)])
        request.rewriting = meter.usage
        if not reply.text.strip():
            raise ModelError("The LLM did not rewrite the follow-up. Ask it as a whole question.")
        return reply.text.strip()

    def _answer(self, state: _State, runtime: Runtime[_Request]) -> _State:
        request, reading = runtime.context, state["reading"]
        describing = reading.wants_description and not request.options
        # In an empty context, or the agent's graph would take itself for a part of this one.
        answer: Answer = contextvars.Context().run(
            self.library.ask,
            reading.question,
            request.options,
            agent="describe" if describing else None,
            video=reading.video,
            within=reading.within,
            progress=request.report,
            cancel=request.cancel,
        )
        if request.cancel and request.cancel.is_set():
            raise Cancelled("The question was cancelled.")
        answer.usage = Usage(
            **{name: value + getattr(request.rewriting, name) for name, value in answer.usage}
        )
        names = {item.video for item in answer.evidence} | ({reading.video} if reading.video else set())
        turn = Turn(
            typed=request.typed,
            at=datetime.now(UTC),
            video=reading.video,
            within=reading.within,
            span=reading.within if describing else _cited_span(answer) or reading.within,
            answer=answer,
            video_ids={name: self.library.view(name).video_id for name in sorted(names)},
        )
        return {"turn": turn.model_dump_json()}


def _cited_span(answer: Answer) -> Span | None:
    """A guess points at no moment."""
    return next(((item.start_s, item.end_s) for item in answer.evidence if answer.grounded), None)
