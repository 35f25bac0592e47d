"""The conclude stage: one answer from all attempts, with its evidence, or a refusal."""

import numpy as np

from reelqa.agents.answering import cite, softmax
from reelqa.agents.witness.inquiry import Attempt, Finding, Inquiry, budget_of, inquiry_of
from reelqa.agents.witness.looking import scored_attempt
from reelqa.answer import Evidence
from reelqa.memory.working import Update, WorkingMemory
from reelqa.spans import clock
from reelqa.tools import Kit

_ENOUGH_SUPPORT = 0.5
_SHARPNESS = 0.5  # scales the summed log-odds so that confidence matches accuracy


def is_supported(attempt: Attempt) -> bool:
    return attempt.support is not None and attempt.support >= _ENOUGH_SUPPORT


def is_settled(memory: WorkingMemory, kit: Kit) -> bool:
    inquiry = inquiry_of(memory)
    if inquiry.finished or not kit.settings.witness.loop or len(inquiry.tried) >= budget_of(kit).retries:
        return True
    last = inquiry.attempts[-1] if inquiry.attempts else None
    return last is not None and (last.support is None or is_supported(last))


def conclude(memory: WorkingMemory, kit: Kit) -> Update:
    inquiry = inquiry_of(memory)
    if not inquiry.attempts:
        return _decline(inquiry, kit)
    attempts = list(inquiry.attempts)
    confidence = None
    if scored := [attempt.scores for attempt in attempts if attempt.scores]:
        scores = np.mean(scored, 0)
        pooled = scored_attempt(memory.options, scores, attempts[0])
        attempts = [a for a in attempts if a.choice == pooled.choice] or [
            Attempt(pooled.answer, None, pooled.choice)
        ]
        if kit.viewer.local:  # the scale was fitted on a local model's probabilities
            confidence = float(softmax(_SHARPNESS * scores).max())
    best = max(attempts, key=lambda attempt: attempt.support or 0.0)
    evidence = _evidence(inquiry, kit, best)
    is_likely = confidence is None or confidence >= _ENOUGH_SUPPORT
    grounded = is_supported(best) and is_likely and bool(evidence)
    return {
        "answer": best.answer,
        "choice": best.choice,
        "confidence": best.confidence if confidence is None else confidence,
        "grounded": grounded,
        "evidence": evidence,
        "summary": "the evidence bears it out" if grounded else "a guess: the evidence does not bear it out",
    }


def _decline(inquiry: Inquiry, kit: Kit) -> Update:
    start, end = map(clock, inquiry.allowed)
    sources = ", ".join(("frames" if kit.has_pixels else "captions", *inquiry.consulted))
    missing = ", ".join(f'"{thing}"' for thing in inquiry.missing or (inquiry.subject,))
    answer = f"Not found: {missing}. Searched {sources} of {kit.view.name} from {start} to {end}."
    return {"status": "not_found", "answer": answer, "summary": f"not found: {missing}"}


def _evidence(inquiry: Inquiry, kit: Kit, best: Attempt) -> list[Evidence]:
    def of_frames(finding: Finding) -> Evidence:
        frames = [frame for frame in finding.frames if frame not in finding.doubted]
        return cite(kit, finding.span, frames, best.support or 0.0, finding.note, inquiry.boxes)

    evidence = []
    for passage, score in inquiry.passages:
        frames = [passage.frame] if passage.frame else kit.view.uniform(1, passage.span)
        kind = "text" if passage.frame else "speech"
        evidence.append(
            cite(kit, passage.span, frames, score, passage.text).model_copy(update={"kind": kind})
        )
    if inquiry.occurrences:
        return evidence + [of_frames(finding) for finding in inquiry.occurrences]
    findings = [best.finding, inquiry.anchor_finding] if best.finding else []
    return evidence + [of_frames(finding) for finding in findings if finding]
