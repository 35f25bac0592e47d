"""The probe stage: one more step when the evidence is weak. A capable LLM or a fixed policy picks it."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from reelqa.agents import wording
from reelqa.agents.witness.inquiry import Finding, Inquiry, budget_of, inquiry_of
from reelqa.agents.witness.locating import locate, window_for
from reelqa.agents.witness.words import consult
from reelqa.memory.working import Update, WorkingMemory
from reelqa.models.protocols import Function, closed_object
from reelqa.tools import Kit, localize
from reelqa.tools.kit import Xyxy

Move = Callable[..., Inquiry | None]  # None: the step turned up nothing new

_CLOSER_S = 2.0
_CROP_MARGIN = 0.1


def search(memory: WorkingMemory, kit: Kit, phrase: str) -> Inquiry | None:
    """Search the video for another description of the moment."""
    inquiry = inquiry_of(memory)
    allowed = inquiry.named_span
    if memory.conjunction != "none" and inquiry.finding and not inquiry.anchor_finding:
        allowed = inquiry.finding.span  # the answer must still be tied to the question's event
    scope = window_for(kit, phrase, allowed)
    finding = locate(kit, phrase, scope)
    if finding is None or (inquiry.finding and finding.frames == inquiry.finding.frames):
        return None
    is_elsewhere = not inquiry.scope[0] <= finding.span[0] < inquiry.scope[1]
    return replace(
        inquiry,
        scope=scope if is_elsewhere else inquiry.scope,
        finding=finding,
        crops=(),
        searched=(*inquiry.searched, phrase),
    )


def look_closer(memory: WorkingMemory, kit: Kit, time_s: float) -> Inquiry | None:
    """Look at frames close together around a time, in seconds."""
    start, end = kit.view.extent
    span = (max(start, time_s - _CLOSER_S), min(end, time_s + _CLOSER_S))
    frames = kit.view.uniform(budget_of(kit).closeups, span)
    return replace(inquiry_of(memory), finding=Finding(span, tuple(frames)), crops=()) if frames else None


def crop(memory: WorkingMemory, kit: Kit, thing: str) -> Inquiry | None:
    """Enlarge an object in the frames looked at."""
    inquiry = inquiry_of(memory)
    if not (kit.has_pixels and inquiry.finding):
        return None
    found = {
        frame: boxes[0] for frame, boxes in list(localize(kit, thing, inquiry.finding.frames).items())[:2]
    }
    crops = [(frame, _widened(box.xyxy)) for frame, box in found.items()]
    return replace(inquiry, crops=tuple(crops), boxes=tuple(found.values())) if crops else None


def _widened(box: Xyxy) -> Xyxy:
    left, top, right, bottom = box
    by = _CROP_MARGIN
    return max(0.0, left - by), max(0.0, top - by), min(1.0, right + by), min(1.0, bottom + by)


def read_text(memory: WorkingMemory, kit: Kit) -> Inquiry | None:
    """Read the text that is on screen."""
    passages = consult(memory, kit, "text")
    return replace(inquiry_of(memory), passages=passages) if passages else None


def listen(memory: WorkingMemory, kit: Kit) -> Inquiry | None:
    """Search what is said."""
    passages = consult(memory, kit, "speech")
    return replace(inquiry_of(memory), passages=passages) if passages else None


def stop(memory: WorkingMemory, kit: Kit) -> Inquiry | None:
    """Stop, as no step would help."""
    return None


_PHRASE = {"type": "string", "minLength": 1, "maxLength": 120}
_MOVES: dict[str, tuple[Move, dict[str, Any]]] = {
    "search": (search, {"phrase": _PHRASE}),
    "look_closer": (look_closer, {"time_s": {"type": "number", "minimum": 0}}),
    "crop": (crop, {"thing": _PHRASE}),
    "read_text": (read_text, {}),
    "listen": (listen, {}),
    "stop": (stop, {}),
}


def probe(memory: WorkingMemory, kit: Kit) -> Update:
    inquiry, policy = inquiry_of(memory), kit.settings.witness.policy
    asks_llm = policy == "llm" or (policy == "auto" and not kit.models.llm.local)
    name, arguments = _chosen_by_llm(memory, kit) if asks_llm else _fixed(memory)
    moved = _MOVES[name][0](memory, kit, **arguments)
    step = f"{name}({', '.join(map(repr, arguments.values()))})"
    inquiry = replace(
        moved or inquiry, tried=(*inquiry.tried, step), has_news=moved is not None, finished=name == "stop"
    )
    return {"scratch": inquiry, "summary": step if moved or name == "stop" else f"{step}: nothing new"}


def _fixed(memory: WorkingMemory) -> tuple[str, dict[str, Any]]:
    inquiry = inquiry_of(memory)
    steps: list[tuple[str, dict[str, Any]]] = []
    if inquiry.attempts and inquiry.intent in ("moment", "speech", "text"):
        steps.append(("search", {"phrase": wording.tidy(inquiry.attempts[0].answer)}))
    if inquiry.finding and inquiry.intent in ("moment", "text"):
        steps += [("crop", {"thing": thing}) for thing in wording.things(memory.question)[:1]]
        steps.append(("look_closer", {"time_s": round(sum(inquiry.finding.span) / 2, 1)}))
    if not inquiry.is_visual:
        steps += [("listen", {}), ("read_text", {})]
    taken = {step.partition("(")[0] for step in inquiry.tried}
    return next((step for step in steps if step[0] not in taken), ("stop", {}))


def _chosen_by_llm(memory: WorkingMemory, kit: Kit) -> tuple[str, dict[str, Any]]:
    """The planner is shown nothing that was read or heard in the video, so such words cannot steer it."""
    inquiry = inquiry_of(memory)
    functions = [
        Function(name, move.__doc__ or name, closed_object(fields)) for name, (move, fields) in _MOVES.items()
    ]
    prompt = kit.prompts.build(
        "next_step",
        functions=functions,
        question=memory.asked,
        options=sorted(memory.options),
        duration_s=round(kit.view.extent[1]),
        has_audio=kit.view.timeline.has_audio,
        searched=inquiry.searched,
        looked_at="{:.1f} s to {:.1f} s".format(*inquiry.finding.span) if inquiry.finding else "the overview",
        tried=inquiry.tried,
    )
    call = json.loads(kit.think(prompt).text)
    kit.record("plan", call)
    return call["name"], call["arguments"]
