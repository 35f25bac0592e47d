"""Choosing how many captions or frames go into a prompt, so that it fits the model's context."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from reelqa.agents.answering import in_time_order, question_prompt, respond
from reelqa.errors import ModelError
from reelqa.memory.working import Update, WorkingMemory
from reelqa.models.context import Context
from reelqa.models.protocols import ChatModel, Prompt
from reelqa.progress import Notice
from reelqa.tools import Kit
from reelqa.video.view import spread

T = TypeVar("T")
Note = tuple[float, str]

NOTE_TOKENS = 28  # a usual caption, with its frame number and time


def thinned(
    kit: Kit,
    model: ChatModel,
    items: Sequence[T],
    noun: str,
    prompts_with: Callable[[list[T]], Iterable[Prompt]],
) -> list[T]:
    """All the items or, where they do not fit, as many as do, evenly spread."""
    context = Context.of(model, kit.settings)
    count = context.most(len(items), lambda count: prompts_with(spread(items, count)))
    if items and not count:
        raise ModelError(
            f"The question and its options leave no room for {noun} in a context of {context.tokens:,} "
            "tokens. Shorten them, or use a model that holds more and set context_tokens."
        )
    note_thinning(kit, context, noun, count, len(items))
    return spread(items, count)


def note_thinning(kit: Kit, context: Context, noun: str, kept: int, wanted: int) -> None:
    if kept < wanted:
        kit.record("fit", kept, **{noun: wanted, "context_tokens": context.tokens})
        kit.report(
            Notice(
                f"Not all {noun} fit a context of {context.tokens:,} tokens, so an even spread of them is "
                "used. If a server holds more, set context_tokens."
            )
        )


def respond_from_notes(
    memory: WorkingMemory, kit: Kit, notes: Sequence[Note], noun: str, always: Sequence[Note] = ()
) -> Update:
    """The LLM's answer from as many of the notes as fit beside those that are `always` given."""

    def lines(some: Sequence[Note]) -> list[str]:
        return in_time_order([*some, *always])

    llm = kit.models.llm
    kept = thinned(kit, llm, notes, noun, lambda some: [question_prompt(memory, kit, notes=lines(some))])
    return respond(memory, kit, llm, notes=lines(kept))
