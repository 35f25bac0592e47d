"""The stages of the simple baselines: blind, direct and JCEF."""

import json

from reelqa.agents.answering import cite, frame_note, padded, question_prompt, respond
from reelqa.agents.fitting import NOTE_TOKENS, note_thinning, respond_from_notes, thinned
from reelqa.agents.plans import one_of_each
from reelqa.memory.working import Update, WorkingMemory
from reelqa.models.context import Context
from reelqa.models.protocols import Prompt
from reelqa.settings import Settings
from reelqa.spans import clock
from reelqa.tools import Kit, caption
from reelqa.video.view import Frame, spread


def predict(memory: WorkingMemory, kit: Kit) -> Update:
    """The LLM answers from the observations so far. With none, it is blind."""
    return respond_from_notes(memory, kit, memory.observations, "captions")


def caption_all(memory: WorkingMemory, kit: Kit) -> Update:
    samples = kit.view.samples
    count = wanted = captioned_count(kit.settings, len(samples))
    if kit.has_pixels:  # no caption is paid for that the LLM has no room to read
        context = Context.of(kit.models.llm, kit.settings)
        note_thinning(kit, context, "captions", count := min(wanted, context.tokens // NOTE_TOKENS), wanted)
    frames = spread(samples, count)
    observations = [frame_note(frame, text) for frame, text in zip(frames, caption(kit, frames), strict=True)]
    return {"observations": observations, "summary": f"{len(frames)} captions"}


def watch(memory: WorkingMemory, kit: Kit) -> Update:
    longest_answer = max(memory.options, key=len, default="a word " * 32)

    def prompts_with(some: list[Frame]) -> list[Prompt]:
        asking = question_prompt(memory, kit, kit.show_timed(some))
        return [asking, _cite_prompt(kit, some, memory.asked, longest_answer)]

    frames = thinned(kit, kit.viewer, kit.view.uniform(watched_count(kit)), "frames", prompts_with)
    return respond(memory, kit, kit.viewer, kit.show_timed(frames)) | {"scratch": frames}


def point(memory: WorkingMemory, kit: Kit) -> Update:
    """The VLM names the frames it used. That is its own claim: nothing checks it."""
    frames: list[Frame] = memory.scratch
    if not frames:
        return {"summary": "no frames"}
    times, prompt = _times(frames), _cite_prompt(kit, frames, memory.asked, memory.answer)
    first, last = sorted(map(times.index, json.loads(kit.look([prompt])[0].text).values()))
    used = [frame for frame in frames if clock(frame.time_s) in times[first : last + 1]]
    kit.record("cite", [times[first], times[last]])
    evidence = cite(kit, padded(kit, used), used, memory.confidence or 0.0, "named by the model, not checked")
    return {"evidence": [evidence], "grounded": True, "summary": f"{times[first]}-{times[last]}"}


def captioned_count(settings: Settings, samples: int) -> int:
    return min(samples, settings.context_frames or max(1, round(samples * settings.frame_share)))


def watched_count(kit: Kit) -> int:
    return kit.settings.context_frames or (8 if kit.viewer.local else 32)


def _times(frames: list[Frame]) -> list[str]:
    return list(dict.fromkeys(clock(frame.time_s) for frame in frames))


def _cite_prompt(kit: Kit, frames: list[Frame], question: str, answer: str) -> Prompt:
    schema = one_of_each(first=_times(frames), last=_times(frames))
    return kit.prompts.build("cite", kit.show_timed(frames), schema=schema, question=question, answer=answer)
