"""MoReVQA (Min et al., CVPR 2024): parse, ground, reason, predict. The LLM plans each stage."""

from collections.abc import Sequence
from itertools import groupby

from reelqa.agents import plans, wording
from reelqa.agents.answering import cite, frame_note, padded
from reelqa.agents.fitting import respond_from_notes
from reelqa.answer import Box
from reelqa.memory.working import Update, WorkingMemory
from reelqa.spans import clock
from reelqa.tools import Kit, caption, localize, verify_action, vqa
from reelqa.tools.asking import probability
from reelqa.tools.retrieval import shortlist
from reelqa.video.view import spread

_CONTEXT_FRAMES = 16
_REASONING_FRAMES = 3
_DETECTED_ONLY = 0.5  # the score of a frame that was localized but not verified


def parse(memory: WorkingMemory, kit: Kit) -> Update:
    settings, samples = kit.settings.morevqa, kit.view.samples
    frame_ids = list(range(len(samples)))
    if not settings.parsing:
        return {
            "frame_ids": frame_ids,
            "question": memory.asked,
            "event_queue": [memory.asked],
            "summary": "off",
        }
    plan = plans.plan(kit, plans.EventPlan, "parse", plans.event_grammar(memory.asked), question=memory.asked)
    if plan.trim != "none":
        start, end = wording.part_span(plan.trim, kit.view.extent, settings.keep_share)
        frame_ids = [id_ for id_ in frame_ids if start <= samples[id_].time_s <= end] or frame_ids
    return {
        "frame_ids": frame_ids,
        "question": (plan.question if settings.rewritten_question else "") or memory.asked,
        "event_queue": plan.events,
        "conjunction": plan.conjunction,
        "qa_type": plan.qa_type,
        "require_ocr": plan.require_ocr,
        "summary": f"{plan.qa_type}; trim {plan.trim}; conjunction {plan.conjunction}; events {plan.events}",
    }


def ground(memory: WorkingMemory, kit: Kit) -> Update:
    frame_ids = memory.frame_ids
    if not kit.settings.morevqa.grounding:
        return {"frame_ids": spread(frame_ids, 1), "event_queue": [], "summary": "off: the middle frame"}
    scores: dict[int, float] = {}
    boxes: list[Box] = []
    for position, event in enumerate(memory.event_queue):
        found, found_boxes = _find(kit, event, frame_ids)
        is_anchor = position == 0 and memory.conjunction != "none"
        if not found and is_anchor:
            break  # with no anchor there is nowhere to look for the next event
        if found:
            frame_ids = _shift(frame_ids, _runs(found)[0], memory.conjunction) if is_anchor else sorted(found)
            scores = {id_: found.get(id_, max(found.values())) for id_ in frame_ids}
            boxes += found_boxes
    samples = kit.view.samples
    runs = [([samples[id_] for id_ in run], max(scores[id_] for id_ in run)) for run in _runs(scores)]
    note = f" {memory.conjunction} ".join(reversed(memory.event_queue))
    evidence = [cite(kit, padded(kit, frames), frames, score, note, boxes) for frames, score in runs]
    found_at = ", ".join(f"{clock(item.start_s)}-{clock(item.end_s)}" for item in evidence)
    return {
        "frame_ids": frame_ids,
        "event_queue": [],
        "grounded": bool(evidence),
        "evidence": evidence,
        "summary": found_at or "nothing found; the frames stay as they were",
    }


def reason(memory: WorkingMemory, kit: Kit) -> Update:
    settings, samples = kit.settings.morevqa, kit.view.samples
    questions = [memory.question]
    if settings.reasoning:
        variables = {"question": memory.question, "qa_type": memory.qa_type}
        questions = plans.plan(
            kit, plans.ReasoningPlan, "reason", plans.reasoning_grammar(), **variables
        ).questions
    questions = list(dict.fromkeys(questions))
    frame_ids = memory.frame_ids if settings.grounded_reasoning else range(len(samples))
    frames = [samples[id_] for id_ in spread(frame_ids, _REASONING_FRAMES)]
    answers = vqa(kit, questions, frames, read_text=memory.require_ocr)
    observations = [
        frame_note(frame, f"{question} {answer}")
        for question, row in zip(questions, answers, strict=True)
        for frame, answer in zip(frames, row, strict=True)
    ]
    return {"observations": observations, "summary": " ".join(questions) or "no questions"}


def predict(memory: WorkingMemory, kit: Kit) -> Update:
    frames = spread(kit.view.samples, kit.settings.context_frames or _CONTEXT_FRAMES)
    if not kit.settings.morevqa.grounded_reasoning:
        frames = sorted(
            {*frames, *(kit.view.samples[id_] for id_ in spread(memory.frame_ids, _REASONING_FRAMES))}
        )
    captions = [frame_note(frame, text) for frame, text in zip(frames, caption(kit, frames), strict=True)]
    return respond_from_notes(memory, kit, captions, "captions", always=memory.observations)


def _find(kit: Kit, event: str, frame_ids: Sequence[int]) -> tuple[dict[int, float], list[Box]]:
    """Scores by frame id of the frames that show the event, and their boxes."""
    plan = plans.plan(kit, plans.GroundingPlan, "ground", plans.grounding_grammar(event), event=event)
    if not (plan.localize or plan.verify_action):
        return {}, []
    ids = {kit.view.samples[id_]: id_ for id_ in frame_ids}
    frames, boxes = list(ids), []
    if count := kit.settings.morevqa.shortlist:
        frames = shortlist(kit, event, frames, count)
    if plan.localize:
        located = localize(kit, plan.localize, frames)
        frames, boxes = list(located), [box for group in located.values() for box in group]
    if not plan.verify_action:
        return {ids[frame]: _DETECTED_ONLY for frame in frames}, boxes
    verdicts = zip(frames, verify_action(kit, event, frames), strict=True)
    return {ids[frame]: probability(odds) for frame, odds in verdicts if odds > 0}, boxes


def _runs(scores: dict[int, float]) -> list[list[int]]:
    """Neighbouring frame ids, the run with the most support first."""
    groups = groupby(enumerate(sorted(scores)), key=lambda pair: pair[1] - pair[0])
    runs = [[id_ for _, id_ in group] for _, group in groups]
    return sorted(runs, key=lambda run: -sum(scores[id_] for id_ in run))


def _shift(frame_ids: Sequence[int], anchor: list[int], conjunction: str) -> list[int]:
    """Where there is nothing before or after the anchor, its own frames are the closest."""
    if conjunction == "before":
        return [id_ for id_ in frame_ids if id_ < anchor[0]] or anchor
    if conjunction == "after":
        return [id_ for id_ in frame_ids if id_ > anchor[-1]] or anchor
    return anchor
