"""Questions to the VLM about single frames."""

import math
from collections.abc import Sequence

from reelqa.models.protocols import Reply
from reelqa.tools.kit import Kit, indices
from reelqa.video.view import Frame

YES_NO = ("Yes", "No")
# The log-odds given to a bare yes or no, from a server that reports no probabilities.
_VERDICT_ODDS = 2.0


def yes_odds(reply: Reply) -> float:
    if reply.logprobs is None:
        return _VERDICT_ODDS if reply.text == YES_NO[0] else -_VERDICT_ODDS
    return reply.logprobs[0] - reply.logprobs[1]


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def verify_action(kit: Kit, event: str, frames: Sequence[Frame]) -> list[float]:
    """For each frame, the log-odds that it shows the event: above 0 is a yes."""
    prompts = [kit.prompts.build("verify_action", [kit.show(f)], choices=YES_NO, event=event) for f in frames]
    odds = [yes_odds(reply) for reply in kit.look(prompts)]
    kit.record("verify_action", [round(value, 2) for value in odds], event=event, frames=indices(frames))
    return odds


def vqa(
    kit: Kit, questions: Sequence[str], frames: Sequence[Frame], *, read_text: bool = False
) -> list[list[str]]:
    """For each question, a short answer from each frame."""
    prompts = [
        kit.prompts.build("vqa", [kit.show(frame)], question=question, read_text=read_text)
        for question in questions
        for frame in frames
    ]
    replies = iter(kit.look(prompts))
    answers = [[next(replies).text for _ in frames] for _ in questions]
    for question, texts in zip(questions, answers, strict=True):
        kit.record("vqa", texts, question=question, frames=indices(frames))
    return answers
