"""An audit's result as one self-contained HTML page."""

import base64
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from typing import NamedTuple

from reelqa.audit import verdicts
from reelqa.audit.catalogue import GROUPS, PROBES, TRUNCATIONS
from reelqa.audit.findings import AgentResult, Audit
from reelqa.audit.folder import AuditFolder
from reelqa.audit.table import interval, point, remarks_on
from reelqa.errors import ReelqaError
from reelqa.evals.sources import ViewOf
from reelqa.memory.results import Results, digest
from reelqa.report import fill
from reelqa.report.stills import jpeg
from reelqa.video.view import Frame, View, spread

_FRAMES_SHOWN = 3
_FRAME_SIDE = 224


class Strip(NamedTuple):
    """The frames beside one answer."""

    stills: Sequence[tuple[float, str]]  # the time, and a JPEG in base64
    is_cited: bool = False


def render_page(audit: Audit, folder: AuditFolder, view_of: ViewOf, store: Results) -> str:
    load = cache(folder.run)

    def strip(agent: str, run_name: str, id_: str) -> Strip:
        run = load(agent, run_name)
        assert run is not None
        cited = sorted({index for found in run.answers[id_]["evidence"] for index in found["frame_indices"]})
        try:
            with closing(view_of(next(item for item in run.items if item.id == id_))) as view:
                if view.path is None or run.record["view"].startswith("none"):
                    return Strip([])
                frames = [
                    Frame(index, view.timeline.time_of(index)) for index in spread(cited, _FRAMES_SHOWN)
                ]
                shown = frames or view.uniform(_FRAMES_SHOWN)
                return Strip([(frame.time_s, _still(view, frame, store)) for frame in shown], bool(cited))
        except (ReelqaError, IndexError):  # the video has gone, or a user's agent cited a frame it lacks
            return Strip([])

    return fill(
        "audit.html",
        audit=audit,
        groups=GROUPS,
        probes=PROBES,
        lines=verdicts,
        strip=strip,
        point=point,
        interval=interval,
        remarks_on=remarks_on,
        truncation_curve=_truncation_curve,
    )


def _still(view: View, frame: Frame, store: Results) -> str:
    """Remembered, as the page is written again whenever the audit grows."""
    key = digest("still", view.video_id, view.source_index(frame), _FRAME_SIDE)
    data = store.get(key)
    if data is None:
        data = jpeg(view.image(frame, _FRAME_SIDE))
        store.put(key, data, view.video_id)
    return base64.b64encode(data).decode()


def _truncation_curve(agent: AgentResult) -> dict[str, list[tuple[int, float]]]:
    """By line: the percentage of the question that is kept, and the figure there."""
    curve: dict[str, list[tuple[int, float]]] = {"accuracy": [], "same answer": []}
    last = None
    for percent in TRUNCATIONS:
        if (
            (result := agent.probes.get(f"truncate_{percent}"))
            and (change := result.agent)
            and change.flip_rate
        ):
            curve["same answer"].append((percent, 100 - change.flip_rate.value))
            curve["accuracy"] += [(percent, change.after.value)] if change.after else []
            last = change
    if last is None or len(curve["same answer"]) < 2:
        return {}
    curve["same answer"].append((100, 100.0))
    curve["accuracy"] += [(100, last.before.value)] if last.before else []
    return curve
