"""Boxes around a named object."""

import re
from collections.abc import Sequence

import numpy as np

from reelqa.answer import Box
from reelqa.memory.results import digest
from reelqa.models.protocols import Detection
from reelqa.tools.kit import Kit, indices
from reelqa.tools.retrieval import query_vectors
from reelqa.video.view import Frame

# OWL-ViT's scores are low even for true hits, so boxes are judged against the frame's best one.
_MIN_SCORE = 0.04
_SHARE_OF_BEST = 0.35
_SURE_SCORE = 0.15
_CLUTTER = ("a photo of the background", "a blurry photo of nothing")


def localize(kit: Kit, label: str, frames: Sequence[Frame]) -> dict[Frame, list[Box]]:
    """The frames that hold the object, each with one box an object. Captions give frames but no boxes."""
    found: dict[Frame, list[Box]] = {}
    for frame in frames:
        if not kit.has_pixels:
            if re.search(rf"\b{re.escape(label)}", kit.view.caption(frame) or "", re.IGNORECASE):
                found[frame] = []
            continue
        detections = kit.meter.detect(kit.models.detector, kit.picture(frame), label)
        if detections and _is_believed(kit, label, frame, detections[0]):
            floor = max(_MIN_SCORE, _SHARE_OF_BEST * detections[0].score)
            found[frame] = [
                Box(frame_index=frame.index, label=label, xyxy=np.round(hit.xyxy, 3).tolist())
                for hit in detections
                if hit.score >= floor
            ]
    result = {str(frame.index): [list(box.xyxy) for box in boxes] for frame, boxes in found.items()}
    kit.record("localize", result, label=label, frames=indices(frames))
    return found


def _is_believed(kit: Kit, label: str, frame: Frame, best: Detection) -> bool:
    """A doubtful box must look more like its label than like clutter to the embedder.

    A comparison needs no threshold, so it holds for any embedder.
    """
    if not _MIN_SCORE <= best.score < _SURE_SCORE:
        return best.score >= _SURE_SCORE
    embedder, crop = kit.models.embedder, kit.picture(frame, best.xyxy)

    def embed() -> bytes:
        return embedder.embed_images([crop.load()]).astype("<f4").tobytes()

    vector = np.frombuffer(kit.meter.once(digest(embedder.id, crop.key), crop.video_id, embed), "<f4")
    return int((query_vectors(kit, [f"a photo of a {label}", *_CLUTTER]) @ vector).argmax()) == 0
