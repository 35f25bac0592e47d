"""The stages of the simple baselines: blind, direct and JCEF."""

import json

from reelqa.agents.answering import cite, frame_note, in_time_order, padded, respond
from reelqa.agents.plans import one_of_each
from reelqa.memory.working import Update, WorkingMemory
from reelqa.settings import Settings
from reelqa.spans import clock
from reelqa.tools import Kit, caption
from reelqa.video.view import Frame, spread


def predict(memory: WorkingMemory, kit: Kit) -> Update:
    """The LLM answers from the observations so far. With none, it is blind."""
    return respond(memory, kit, kit.models.llm, notes=in_time_order(memory.observations))


def caption_all(memory: WorkingMemory, kit: Kit) -> Update:
    samples = kit.view.samples
    frames = spread(samples, captioned_count(kit.settings, len(samples)))
    observations = [frame_note(frame, text) for frame, text in zip(frames, caption(kit, frames), strict=True)]
    return {"observations": observations, "summary": f"{len(frames)} captions"}


def watch(memory: WorkingMemory, kit: Kit) -> Update:
    return respond(memory, kit, kit.viewer, kit.show_timed(_watched(kit)))


def point(memory: WorkingMemory, kit: Kit) -> Update:
    """The VLM names the frames it used. That is its own claim: nothing checks it."""
    frames = _watched(kit)
    if not frames:
        return {"summary": "no frames"}
    times = list(dict.fromkeys(clock(frame.time_s) for frame in frames))
    schema = one_of_each(first=times, last=times)
    prompt = kit.prompts.build(
        "cite", kit.show_timed(frames), schema=schema, question=memory.asked, answer=memory.answer
    )
    first, last = sorted(map(times.index, json.loads(kit.look([prompt])[0].text).values()))
    used = [frame for frame in frames if clock(frame.time_s) in times[first : last + 1]]
    kit.record("cite", [times[first], times[last]])
    evidence = cite(kit, padded(kit, used), used, memory.confidence or 0.0, "named by the model, not checked")
    return {"evidence": [evidence], "grounded": True, "summary": f"{times[first]}-{times[last]}"}


def captioned_count(settings: Settings, samples: int) -> int:
    return min(samples, settings.context_frames or max(1, round(samples * settings.frame_share)))


def watched_count(kit: Kit) -> int:
    return kit.settings.context_frames or (8 if kit.viewer.local else 32)


def _watched(kit: Kit) -> list[Frame]:
    return kit.view.uniform(watched_count(kit))
