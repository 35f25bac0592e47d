"""The look and check stages: answer from the frames, then test that answer on its span alone."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reelqa.agents.answering import Shown, choice_prompt, respond, softmax
from reelqa.agents.witness.counting import count_scores
from reelqa.agents.witness.direct_answers import direct_answer
from reelqa.agents.witness.inquiry import Attempt, Inquiry, budget_of, inquiry_of, is_timed, overview_frames
from reelqa.agents.witness.overview import chapter_notes
from reelqa.memory.working import Update, WorkingMemory
from reelqa.models.protocols import closed_object
from reelqa.prompts import LETTERS
from reelqa.spans import clock
from reelqa.tools import Kit, verify_action
from reelqa.tools.asking import probability
from reelqa.tools.indexing import frame_vectors, shots
from reelqa.tools.retrieval import query_vectors
from reelqa.video.view import Frame, spread

_CONTRAST_WEIGHT = 0.25
_SIMILARITY_WEIGHT = 15.0
_BARE_CHOICE_ODDS = 2.0  # given to the choice of a server that reports no probabilities
_REFERS_TO_OTHERS = re.compile(r"\b(?i:of the above|both|neither)\b.*\b[A-E]\b|\b(?i:of the above)\b")
_OPEN_ANSWER = closed_object({"shown": {"type": "boolean"}, "answer": {"type": "string"}})


def look(memory: WorkingMemory, kit: Kit) -> Update:
    inquiry = inquiry_of(memory)
    attempt = direct_answer(memory, kit)
    if attempt is None:
        overview = overview_frames(kit, inquiry)
        if is_timed(memory) and inquiry.finding and kit.viewer.local and not memory.options:
            overview = []  # left to write freely, a small model describes whichever frame it likes
        shown = [*kit.show_timed(overview), *_closeups(kit, inquiry, heading="The moment in question:")]
        if memory.options:
            attempt = _choose(memory, kit, shown, overview)
        elif kit.viewer.local:
            attempt = Attempt(
                respond(memory, kit, kit.viewer, shown, _notes(inquiry))["answer"], inquiry.finding
            )
        else:
            prompt = kit.prompts.build(
                "answer_if_shown", shown, schema=_OPEN_ANSWER, question=memory.asked, notes=_notes(inquiry)
            )
            reply = json.loads(kit.look([prompt])[0].text)
            kit.record("answer", reply, question=memory.asked)
            if not (reply["shown"] and reply["answer"].strip()):
                return {
                    "scratch": replace(inquiry, missing=(inquiry.subject,)),
                    "summary": "not in these frames",
                }
            attempt = Attempt(reply["answer"].strip(), inquiry.finding)
    inquiry = replace(inquiry, attempts=(*inquiry.attempts, attempt), missing=())
    return {"scratch": inquiry, "summary": attempt.answer}


def check(memory: WorkingMemory, kit: Kit) -> Update:
    inquiry = inquiry_of(memory)
    attempt = inquiry.attempts[-1]
    if attempt.support is None and attempt.finding and kit.settings.witness.verification:
        attempt = (
            _check_choice(memory, kit, attempt) if memory.options else _check_sentence(memory, kit, attempt)
        )
    summary = "nothing to check it on" if attempt.support is None else f"support {attempt.support:.2f}"
    return {"scratch": replace(inquiry, attempts=(*inquiry.attempts[:-1], attempt)), "summary": summary}


def _closeups(kit: Kit, inquiry: Inquiry, heading: str = "") -> Shown:
    """These follow the overview, which further questions then share as a computed prefix."""
    if inquiry.finding is None or inquiry.intent == "whole":
        return []
    crops = [kit.show(frame, box) for frame, box in inquiry.crops]
    return [*[heading] * bool(heading), *kit.show_timed(inquiry.finding.frames), *crops]


def _notes(inquiry: Inquiry) -> list[str]:
    notes = chapter_notes(inquiry)
    for passage, _ in sorted(inquiry.passages, key=lambda scored: scored[0].span):
        quoted = json.dumps(passage.text, ensure_ascii=False)
        notes.append(f"{'On screen' if passage.frame else 'Said'} at {clock(passage.span[0])}: {quoted}")
    return notes


def _choose(memory: WorkingMemory, kit: Kit, shown: Shown, overview: Sequence[Frame]) -> Attempt:
    inquiry, options = inquiry_of(memory), memory.options
    clues = {"letters": _letter_scores(memory, kit, shown)}
    if kit.viewer.local and kit.settings.witness.contrast and shown:
        # How much likelier the frames make each option's words: what language alone favours cancels out.
        prompts = [
            kit.prompts.build("option_text", parts, choices=sorted(options), question=memory.asked)
            for parts in (shown, ())
        ]
        seeing, blind = (
            dict(zip(sorted(options), r.logprobs or (), strict=False)) for r in kit.look(prompts)
        )
        if seeing and blind:
            clues["contrast"] = _CONTRAST_WEIGHT * np.array([seeing[text] - blind[text] for text in options])
    if kit.viewer.local and kit.has_pixels and kit.settings.witness.retrieval and overview:
        start, end = inquiry.scope
        frames = [shot.frame for shot in shots(kit, inquiry.scope) if start <= shot.frame.time_s < end]
        likeness = query_vectors(kit, options) @ frame_vectors(kit, frames or overview).T
        clues["similarity"] = _SIMILARITY_WEIGHT * likeness.max(1)
    if inquiry.counted is not None:
        clues["count"] = count_scores(options, inquiry.counted)
    kit.record("choose", {name: np.round(scores, 2).tolist() for name, scores in clues.items()})
    return scored_attempt(options, np.sum(list(clues.values()), 0), Attempt("", inquiry.finding))


def scored_attempt(options: Sequence[str], scores: "np.ndarray", attempt: Attempt) -> Attempt:
    # Ties go by the text, so that not even they depend on the order given.
    choice = max(range(len(options)), key=lambda index: (round(float(scores[index]), 6), options[index]))
    return replace(attempt, answer=options[choice], choice=choice, scores=tuple(scores.tolist()))


def _letter_scores(memory: WorkingMemory, kit: Kit, shown: Shown) -> "np.ndarray":
    """The options go in an order of our own, rotated to average out the model's liking for a letter."""
    options, notes = memory.options, _notes(inquiry_of(memory))
    orders = [list(range(len(options)))]
    if kit.settings.witness.rotate_options and not any(map(_REFERS_TO_OTHERS.search, options)):
        base, count = sorted(orders[0], key=lambda index: options[index]), budget_of(kit).orders
        turns = sorted({turn * len(options) // count for turn in range(count)})
        orders = [base[turn:] + base[:turn] for turn in turns]
    prompts = [
        choice_prompt(kit, memory.asked, [options[i] for i in order], shown, notes) for order in orders
    ]
    scores = np.zeros(len(options))
    for order, reply in zip(orders, kit.look(prompts), strict=True):
        bare = [_BARE_CHOICE_ODDS * (letter == reply.text) for letter in LETTERS[: len(order)]]
        scores[order] += np.log(softmax(reply.logprobs or bare) + 1e-12) / len(orders)
    return scores


def _check_choice(memory: WorkingMemory, kit: Kit, attempt: Attempt) -> Attempt:
    """Ask again with nothing but the cited frames: if they prove the answer, it comes out the same."""
    inquiry = inquiry_of(memory)
    shown = _closeups(kit, inquiry) or kit.show_timed(overview_frames(kit, inquiry))
    alone = _letter_scores(memory, kit, shown)
    kit.record("check", np.round(alone, 2).tolist())
    attempt = scored_attempt(memory.options, np.array(attempt.scores) + alone, attempt)
    rival = max(score for index, score in enumerate(alone) if index != attempt.choice)
    return replace(attempt, support=probability(alone[attempt.choice] - rival))


def _check_sentence(memory: WorkingMemory, kit: Kit, attempt: Attempt) -> Attempt:
    assert attempt.finding is not None
    frames = spread(attempt.finding.frames, budget_of(kit).closeups)
    if len(attempt.answer.split()) > 3:
        claim = attempt.answer.rstrip(".")
    else:  # a bare word says nothing without its question
        claim = f"{memory.question}? {attempt.answer.rstrip('.')}"
    return replace(attempt, support=probability(max(verify_action(kit, claim, frames))))
