"""The largest videos that are accepted."""

from pathlib import Path

from reelqa.errors import VideoError

MAX_PIXELS = 8192 * 8192
MAX_DURATION_S = 48 * 3600
MAX_FRAMES = 12_000_000


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise VideoError(
            f"{path} is {width} x {height} pixels, over the limit of {MAX_PIXELS / 1e6:.0f} megapixels. "
            "Scale it down."
        )


def check_duration(path: Path, duration_s: float) -> None:
    if duration_s > MAX_DURATION_S:
        raise VideoError(
            f"{path} is {duration_s / 3600:.1f} hours long, over the limit of {MAX_DURATION_S // 3600} "
            "hours. Split it into parts and ask about their folder."
        )


def check_frame_count(path: Path, frame_count: int) -> None:
    if frame_count > MAX_FRAMES:
        raise VideoError(
            f"{path} has more frames than the limit of {MAX_FRAMES:,}. "
            "Split it into parts and ask about their folder."
        )
