"""When each frame of a video is on screen, and where the decoder finds it."""

import io
import json
import math
from dataclasses import dataclass, field, fields
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from reelqa.errors import UsageError

# A time that was rounded or summed in floating point still names its own frame.
_TOLERANCE_S = 1e-7

SEEK_POINT = np.dtype([("frame_index", "<i8"), ("timestamp", "<i8"), ("position", "<i8"), ("size", "<i8")])


@dataclass(frozen=True, eq=False)
class Timeline:
    """What `probe` learned about a video. Field names are a stored format: see `to_bytes`."""

    times_s: NDArray[np.float64]
    """When each frame appears, strictly ascending, in seconds from the start of playback."""
    duration_s: float
    """When the last frame ends. Sound may go on for longer."""
    width: int
    height: int
    has_audio: bool = False
    damage: str | None = None
    origin_s: float = 0.0
    """The file's own timestamp at the start of playback. Subtract it from audio timestamps."""
    rotation: int = 0
    """Degrees counter-clockwise that turn a decoded frame upright, after any mirroring."""
    mirrored: bool = False
    pixel_aspect: float = 1.0
    packet_numbers: NDArray[np.integer] = field(default_factory=lambda: np.empty(0, np.int32))
    """For each frame, which of the stream's packets holds it, counted in file order."""
    seek_points: NDArray[np.void] = field(default_factory=lambda: np.empty(0, SEEK_POINT))
    """Keyframes, ascending. Byte position and size identify the packet after a seek."""

    @property
    def frame_count(self) -> int:
        return len(self.times_s)

    def check_index(self, frame_index: int) -> None:
        if not 0 <= frame_index < self.frame_count:
            raise UsageError(
                f"There is no frame {frame_index}. Use a frame index from 0 to {self.frame_count - 1}."
            )

    def time_of(self, frame_index: int) -> float:
        self.check_index(frame_index)
        return float(self.times_s[frame_index])

    def index_at(self, time_s: float) -> int:
        """The frame on screen at that time; the first or last frame for a time outside the video."""
        if math.isnan(time_s):
            raise UsageError(f"The time is not a number. Use seconds from 0 to {self.duration_s:g}.")
        return max(0, int(np.searchsorted(self.times_s, time_s + _TOLERANCE_S, side="right")) - 1)

    def to_bytes(self) -> bytes:
        """A NumPy .npz archive: one entry per array field, and the other fields as JSON in `facts`."""
        facts = {item.name: getattr(self, item.name) for item in fields(self)}
        arrays = {name: facts.pop(name) for name in ("times_s", "packet_numbers", "seek_points")}
        archive = io.BytesIO()
        np.savez_compressed(archive, facts=np.array(json.dumps(facts)), **arrays)
        return archive.getvalue()

    @staticmethod
    @lru_cache(maxsize=2)  # unpacking an hour's frames takes longer than searching them
    def from_bytes(data: bytes) -> "Timeline":
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            arrays = dict(archive)
        facts = json.loads(arrays.pop("facts").item())
        return Timeline(**facts, **arrays)
