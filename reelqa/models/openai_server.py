"""A chat model behind any OpenAI-compatible server."""

import json
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import lru_cache
from typing import TYPE_CHECKING

from reelqa.errors import ModelError, UsageError
from reelqa.models import replies
from reelqa.models.openai_endpoint import Endpoint
from reelqa.models.openai_requests import IMAGE_SIDE, Body, jpeg_url, request_body, with_correction
from reelqa.models.protocols import Prompt, Reply
from reelqa.models.tokens import prompt_tokens, text_tokens
from reelqa.settings import SERVED_IMAGE_TOKENS

if TYPE_CHECKING:
    from reelqa.models.openai_completion import Completion
    from reelqa.models.openai_connection import Connection

# Added to `Prompt.max_tokens`, which is sized for a terse local model.
WORDY_ROOM = 1024
THINKING_ROOM = 8192

_PREPARED_PER_SLOT = 4  # keeps the server busy while the oldest reply is late, in bounded memory
_REUSED_IMAGES = 256  # questions about one video share their overview, which is slow to decode again
_SMALLEST_CONTEXT = 2000
_STRONGER_MODEL = "Try a stronger model, or check the server's chat template."


class OpenAIServer:
    """`base_url=None` means OpenAI's own service. See docs/servers.md."""

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None,
        api_key: str | None,
        concurrency: int = 8,
        timeout_s: float = 120,
        context_tokens: int | None = None,
        image_tokens: int = SERVED_IMAGE_TOKENS,
    ) -> None:
        if concurrency < 1:
            raise UsageError(f"--concurrency is {concurrency}. Give 1 or more.")
        if not timeout_s > 0:
            raise UsageError(f"The server timeout is {timeout_s} s. Give more than 0.")
        self._name, self._timeout_s = name, timeout_s
        self._context_tokens, self._image_tokens = context_tokens, image_tokens
        self._endpoint = Endpoint(base_url, api_key)
        self._slots = threading.BoundedSemaphore(concurrency)
        self._window = _PREPARED_PER_SLOT * concurrency
        self._room = WORDY_ROOM
        self._image_url = lru_cache(_REUSED_IMAGES)(jpeg_url)
        self._connecting = threading.Lock()
        self._connection: Connection | None = None

    def __repr__(self) -> str:
        return f"<OpenAIServer {self.id}>"

    @property
    def id(self) -> str:
        return f"openai:{self._name} at {self._endpoint.url} ({IMAGE_SIDE} px)"

    @property
    def local(self) -> bool:
        return False

    def reply(self, prompts: Sequence[Prompt]) -> Iterator[Reply]:
        pending: deque[tuple[Prompt, Future[Reply]]] = deque()
        try:
            for prompt in prompts:
                pending.append((prompt, self._start(prompt, request_body(prompt, self._image_url))))
                while pending and (len(pending) >= self._window or pending[0][1].done()):
                    yield pending.popleft()[1].result()
            while pending:
                yield pending.popleft()[1].result()
        except ModelError as error:
            for sent, future in [entry for entry in pending if not entry[1].cancel()]:
                used = (future.exception() or future.result()) if future.done() else None
                if isinstance(used, Reply | ModelError):
                    error.input_tokens += used.input_tokens
                    error.output_tokens += used.output_tokens
                else:  # still in flight, and not worth waiting for
                    error.input_tokens += prompt_tokens(sent, self._image_tokens)
            raise
        finally:
            for _, future in pending:
                future.cancel()

    def _connect(self) -> "Connection":
        with self._connecting:
            if self._connection is None:
                from reelqa.models.openai_connection import Connection  # openai is slow to import

                self._connection = Connection(self._endpoint, self._name, self._timeout_s)
            return self._connection

    def _start(self, prompt: Prompt, body: Body) -> Future[Reply]:
        # A server may cut a long prompt without a word, so one that is known to be too long is not sent.
        if (
            self._context_tokens
            and (size := prompt_tokens(prompt, self._image_tokens)) > self._context_tokens
        ):
            raise self._endpoint.error(
                f"holds {self._context_tokens:,} tokens, and a prompt needs about {size:,}",
                "Lower --effort or context_frames, or raise the server's context and context_tokens.",
            )
        connection = self._connect()
        future: Future[Reply] = Future()

        def work() -> None:
            with self._slots:
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(self._ask(connection, prompt, body))
                    except Exception as error:
                        future.set_exception(error)

        # An executor's threads are joined at exit, so Ctrl-C would wait for a hung server.
        threading.Thread(target=work, daemon=True).start()
        return future

    def _ask(self, connection: "Connection", prompt: Prompt, body: Body) -> Reply:
        """Counts the tokens of every attempt, and judges them where the server does not say."""
        used: list[Completion] = []

        def tokens() -> tuple[int, int]:
            return (
                sum(each.input_tokens or prompt_tokens(prompt, self._image_tokens) for each in used),
                sum(each.output_tokens or text_tokens(each.text) for each in used),
            )

        try:
            return Reply(*self._attempts(connection, prompt, body, used), *tokens())
        except ModelError as error:
            error.input_tokens, error.output_tokens = tokens()
            raise

    def _attempts(
        self, connection: "Connection", prompt: Prompt, body: Body, used: list["Completion"]
    ) -> tuple[str, tuple[float, ...] | None]:
        """At most three completions: the first, one with room to think, and one repair."""
        room, repaired = self._room, False
        while True:
            used.append(completion := connection.complete(body, prompt.max_tokens + room))
            self._check(prompt, completion)
            if completion.cut and not completion.text and room < THINKING_ROOM:
                room = self._room = THINKING_ROOM
                continue
            try:
                return _read(prompt, completion)
            except replies.Unreadable as problem:
                text = completion.text
                if replies.repeats_endlessly(text):
                    cause, fix = "sent a reply that repeats itself endlessly", _STRONGER_MODEL
                elif completion.cut:
                    cause = f"cut the reply at the token cap ({prompt.max_tokens + room}) or its context"
                    fix = "Use a model that reasons less, or raise the server's context."
                elif repaired or not text:
                    cause, fix = f"sent an unusable reply: {problem}", _STRONGER_MODEL
                else:
                    body, repaired = with_correction(body, text, str(problem)), True
                    continue
                raise self._endpoint.error(cause, fix, text) from None

    def _check(self, prompt: Prompt, completion: "Completion") -> None:
        """Raise for the faults that another attempt would not cure."""
        from reelqa.models.openai_connection import CONTEXT_FIX

        refusal = completion.message.refusal
        if refusal or completion.finish_reason == "content_filter" or replies.is_refusal(completion.text):
            raise self._endpoint.error(
                "refused to answer", "Reword the question or use another model.", refusal or completion.text
            )
        if completion.finish_reason in ("error", "abort"):
            raise self._endpoint.error("broke off its reply", "See its log, or try again.")
        # Ollama cuts a long prompt without a word. No tokenizer gives fewer tokens than words.
        texts = [prompt.system, *(text for turn in prompt.examples for text in turn), *prompt.parts]
        words = sum(len(text.split()) for text in texts if isinstance(text, str))
        if _SMALLEST_CONTEXT <= (completion.input_tokens or 0) < words:
            raise self._endpoint.error(
                f"read only {completion.input_tokens} tokens of a {words}-word prompt: its context is full",
                CONTEXT_FIX,
            )


def _read(prompt: Prompt, completion: "Completion") -> tuple[str, tuple[float, ...] | None]:
    text, cut = completion.text, completion.cut
    if not text:
        raise replies.Unreadable("it is empty")
    if prompt.schema is not None:
        return json.dumps(replies.read_json(text, prompt.schema, cut=cut), ensure_ascii=False), None
    if prompt.functions:
        parameters = {function.name: function.parameters for function in prompt.functions}
        return json.dumps(replies.read_call(text, parameters, cut=cut), ensure_ascii=False), None
    if replies.repeats_endlessly(text) or (cut and not prompt.choices):
        raise replies.Unreadable("it does not end")
    if not prompt.choices:
        return text, None
    choice = replies.read_choice(text, prompt.choices, cut=cut)
    opens_with_it = replies.opening_choice(text, prompt.choices) == choice
    return choice, completion.logprobs(prompt.choices, choice) if opens_with_it else None
