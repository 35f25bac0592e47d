"""One sentence about each frame."""

from collections.abc import Sequence

from reelqa.progress import Progress
from reelqa.tools.kit import Kit, indices
from reelqa.video.view import Frame

_BATCH = 32


def caption(kit: Kit, frames: Sequence[Frame]) -> list[str]:
    texts = _written(kit, frames) if kit.has_pixels else [kit.view.caption(frame) or "" for frame in frames]
    kit.record("caption", texts, frames=indices(frames))
    return texts


def _written(kit: Kit, frames: Sequence[Frame]) -> list[str]:
    """Captions go in the store as well as the cache: they cost the most, and must outlive eviction."""
    if not frames:
        return []
    view, source = kit.view, f"{kit.models.vlm.id} {kit.prompts.version('caption')}"
    known = {start_s: text for start_s, _, text in kit.memory.notes(view.video_id, "caption", source)}
    times = [view.timeline.time_of(view.source_index(frame)) for frame in frames]
    missing = [(time_s, frame) for time_s, frame in zip(times, frames, strict=True) if time_s not in known]
    kit.meter.count(0, len(frames) - len(missing))
    kit.meter.see([kit.picture(frame) for frame in frames])
    for start in range(0, len(missing), _BATCH):
        kit.report(Progress(f"Captioning {view.name}", start, len(missing), "frames"))
        batch = missing[start : start + _BATCH]
        replies = kit.look([kit.prompts.build("caption", [kit.picture(frame)]) for _, frame in batch])
        fresh = {time_s: reply.text for (time_s, _), reply in zip(batch, replies, strict=True)}
        kit.memory.keep_notes(
            view.video_id, "caption", source, [(at, at, text) for at, text in fresh.items()]
        )
        known |= fresh
        kit.report(Progress(f"Captioning {view.name}", start + len(batch), len(missing), "frames"))
    return [known[time_s] for time_s in times]
