"""The two small models that ship inside their packages and run on onnxruntime: voice detection and OCR."""

import os
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from reelqa.errors import ModelError
from reelqa.models.checkpoint import Lazy, Runtime, first_line
from reelqa.models.protocols import Sound, TextLine

if TYPE_CHECKING:
    from PIL.Image import Image


def _stop_telemetry() -> None:
    # Only this variable, set before the import, stops onnxruntime's first event.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def load_voice_detector() -> Callable[[Sound], NDArray[np.float32]]:
    _stop_telemetry()
    import torch

    threads = torch.get_num_threads()
    try:
        import silero_vad
    finally:
        torch.set_num_threads(threads)  # the import sets it to 1
    detect: Callable[[Sound], NDArray[np.float32]] = silero_vad.load_silero_vad(sequence=True).audio_forward
    return detect


def _load_rapidocr() -> Any:
    _stop_telemetry()
    from rapidocr import RapidOCR

    threads = os.environ.get("OMP_NUM_THREADS", "")
    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_cls": False,  # frames are upright, and the classifier turns some good lines over
            "Global.text_score": 0.8,  # textures come out as doubtful letters
            "Det.limit_type": "max",  # or a small crop would be enlarged to the cost of a whole frame
            "Rec.rec_batch_num": 1,  # a batch is padded to its longest line
            "EngineConfig.onnxruntime.intra_op_num_threads": int(threads) if threads.isdecimal() else -1,
        }
    )


class RapidReader:
    def __init__(self, runtime: Runtime) -> None:
        self._engine = Lazy("rapidocr", runtime, _load_rapidocr)

    @cached_property
    def id(self) -> str:
        return f"rapidocr@{version('rapidocr')}"

    def read(self, image: "Image") -> list[TextLine]:
        engine = self._engine()
        try:
            found = engine(image)
        except Exception as error:
            raise ModelError(
                f"rapidocr could not read a frame ({first_line(error)}). Reinstall rapidocr and onnxruntime."
            ) from error
        if not getattr(found, "txts", None):
            return []
        return [
            TextLine(text.strip(), (*corners.min(0).tolist(), *corners.max(0).tolist()))
            for text, corners in zip(found.txts, found.boxes, strict=True)
        ]
