"""Long work on a video, done in fixed stretches that are each kept as soon as they finish."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from reelqa import spans
from reelqa.memory.home import NoteRow
from reelqa.progress import Progress
from reelqa.spans import Span
from reelqa.tools.kit import Kit


@dataclass(frozen=True)
class Job:
    kind: str  # of its notes; those of "KIND-done" mark the stretches that are finished
    verb: str
    stretch_s: float
    reach_s: float = 0  # how far a note may lie outside its stretch


def stretch_notes(
    kit: Kit, job: Job, source: str, within: Span | None, work: Callable[[Span], Iterable[NoteRow]]
) -> list[NoteRow]:
    """The notes that overlap `within`. Stretches follow a grid, so none depends on what was asked first."""
    view, memory, done_kind = kit.view, kit.memory, f"{job.kind}-done"
    if view.shuffle_seed is not None or view.regions != ((0.0, view.timeline.duration_s),):
        source += f" {view.key}"
    start, end = within or view.extent
    cells = range(math.ceil(view.extent[1] / job.stretch_s))
    stretches = [
        piece
        for cell in cells
        for piece in spans.intersect(view.regions, [(cell * job.stretch_s, (cell + 1) * job.stretch_s)])
        if piece[0] - job.reach_s < end and start < piece[1] + job.reach_s
    ]
    done = {note[:2] for note in memory.notes(view.video_id, done_kind, source)}
    missing = [stretch for stretch in stretches if stretch not in done]
    kit.meter.count(0, len(stretches) - len(missing))
    task, total = f"{job.verb} {view.name}", spans.length(missing)
    for number, stretch in enumerate(missing):
        kit.meter.check_cancelled()
        kit.report(Progress(task, spans.length(missing[:number]), total, "seconds"))
        notes = list(work(stretch))
        with memory.store.transaction():
            memory.keep_notes(view.video_id, job.kind, source, notes)
            memory.keep_notes(view.video_id, done_kind, source, [(*stretch, "")])
    if missing:
        kit.report(Progress(task, total, total, "seconds"))
    return [
        note for note in memory.notes(view.video_id, job.kind, source) if note[0] < end and start < note[1]
    ]
