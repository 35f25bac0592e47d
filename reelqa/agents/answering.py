"""Putting the question to a model, and citing frames. Shared by every agent."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reelqa.answer import Box, Evidence
from reelqa.errors import ModelError
from reelqa.memory.working import Update, WorkingMemory
from reelqa.models.protocols import ChatModel, Picture, Prompt
from reelqa.prompts import LETTERS
from reelqa.spans import Span, clock
from reelqa.tools import Kit
from reelqa.video.view import Frame, spread

Shown = Sequence[str | Picture]

_MOST_CITED = 8


def softmax(scores: ArrayLike) -> NDArray[np.float64]:
    weights = np.exp(np.asarray(scores, np.float64) - np.max(np.asarray(scores)))
    shares: NDArray[np.float64] = weights / weights.sum()
    return shares


def choice_prompt(
    kit: Kit, question: str, options: Sequence[str], shown: Shown, notes: Sequence[str]
) -> Prompt:
    letters = LETTERS[: len(options)]
    return kit.prompts.build(
        "choose", shown, choices=letters, question=question, options=options, notes=notes
    )


def question_prompt(memory: WorkingMemory, kit: Kit, shown: Shown = (), notes: Sequence[str] = ()) -> Prompt:
    if memory.options:
        return choice_prompt(kit, memory.asked, memory.options, shown, notes)
    return kit.prompts.build("answer", shown, question=memory.asked, notes=notes)


def respond(
    memory: WorkingMemory, kit: Kit, model: ChatModel, shown: Shown = (), notes: Sequence[str] = ()
) -> Update:
    """One model's answer to the question as it was asked: an option, or a sentence."""
    [reply] = kit.meter.chat(model, [question_prompt(memory, kit, shown, notes)])
    if memory.options:
        choice = LETTERS.index(reply.text)
        confidence = float(softmax(reply.logprobs)[choice]) if reply.logprobs else None
        update: Update = {"answer": memory.options[choice], "choice": choice, "confidence": confidence}
    else:
        if not reply.text:
            raise ModelError(
                "The model gave an empty answer. Rephrase the question, or try a stronger model."
            )
        update = {"answer": reply.text}
    kit.record("answer", update["answer"], question=memory.asked)
    return {**update, "summary": update["answer"]}


def frame_note(frame: Frame, text: str) -> tuple[float, str]:
    """On one line, so that words from the video cannot pose as a line of the prompt."""
    return frame.time_s, f"[frame {frame.index}, {clock(frame.time_s)}] {' '.join(text.split())}"


def in_time_order(observations: Sequence[tuple[float, str]]) -> list[str]:
    return [text for _, text in sorted(observations, key=lambda observation: observation[0])]


def cite(
    kit: Kit, span: Span, frames: Sequence[Frame], score: float, note: str = "", boxes: Sequence[Box] = ()
) -> Evidence:
    frames = spread(sorted(set(frames)), _MOST_CITED)
    cited = [frame.index for frame in frames]
    start, end = max(span[0], kit.view.extent[0]), min(span[1], kit.view.extent[1])
    times = [round(frame.time_s, 3) for frame in frames]
    return Evidence(
        video=kit.view.name,
        start_s=min([round(start, 2), *times]),
        end_s=max([round(end, 2), *times]),
        score=round(score, 3),
        frame_indices=cited,
        frame_times_s=times,
        note=note,
        boxes=[box for box in boxes if box.frame_index in cited],
    )


def padded(kit: Kit, frames: Sequence[Frame]) -> Span:
    """The seconds that these samples stand for: half a step to each side. A caption starts its second."""
    before_s = 0.5 if kit.has_pixels else 0.0
    return frames[0].time_s - before_s, frames[-1].time_s + 1 - before_s
