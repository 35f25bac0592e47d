"""Loading transformers checkpoints quietly, and what image towers share."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers.utils import logging

from reelqa.errors import ModelError
from reelqa.models.checkpoint import Checkpoint
from reelqa.models.local.hardware import Hardware, choose_hardware
from reelqa.models.protocols import Picture


@contextmanager
def quietly() -> Iterator[None]:
    """The library prints nothing, and leaves the caller's logging as it found it."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def load_part(loader: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    with quietly():
        return loader.from_pretrained(checkpoint.folder, **options)


def load_weights(loader: Any, checkpoint: Checkpoint, dtype: torch.dtype = torch.float32) -> Any:
    model, report = load_part(loader, checkpoint, dtype=dtype, output_loading_info=True)
    if missing := report["missing_keys"]:
        raise ModelError(
            f"{checkpoint.name} lacks weights that its role needs, such as {min(missing)}. "
            "Name a model of the right kind: see docs/models.md."
        )
    return model.requires_grad_(False).eval()


def hardware_for(checkpoint: Checkpoint) -> Hardware:
    return choose_hardware(checkpoint.runtime.device, checkpoint.runtime.precision)


def square_pixels(
    images: Sequence[Image.Image], side: int, preprocessing: dict[str, Any], hardware: Hardware
) -> torch.Tensor:
    """Whole frames squeezed into a square: a crop would hide the edges, and tiles cost 13 times more."""
    resample = Image.Resampling(preprocessing.get("resample", Image.Resampling.BICUBIC))
    pixels = np.stack([np.asarray(image.convert("RGB").resize((side, side), resample)) for image in images])
    mean, spread = (torch.tensor(preprocessing[name]) for name in ("image_mean", "image_std"))
    normal = (torch.from_numpy(pixels) / 255 - mean) / spread
    return normal.permute(0, 3, 1, 2).to(hardware.device, hardware.vision_dtype)


def cached_features(
    checkpoint: Checkpoint,
    pictures: Sequence[Picture],
    encode: Callable[[list[Image.Image]], torch.Tensor],
    batch: int,
) -> dict[str, torch.Tensor]:
    """Features by picture key. A picture is encoded once, across questions and runs."""
    cache = checkpoint.runtime.features
    stored = {picture: cache.get(f"{checkpoint.id}/{picture.key}") for picture in pictures}
    missing = [picture for picture, data in stored.items() if data is None]
    for start in range(0, len(missing), batch):
        group = missing[start : start + batch]
        for picture, features in zip(group, encode([picture.load() for picture in group]), strict=True):
            np.save(buffer := io.BytesIO(), features.half().cpu().numpy())
            stored[picture] = buffer.getvalue()
            cache.put(f"{checkpoint.id}/{picture.key}", buffer.getvalue(), picture.video_id)
    # Fresh features go through the stored form too, so cold and warm runs see the same numbers.
    return {p.key: torch.from_numpy(np.load(io.BytesIO(data))) for p, data in stored.items() if data}
