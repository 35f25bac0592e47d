"""The keys and values of pictures in prompts, kept on disk so that a new process need not compute them."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from reelqa.models.checkpoint import Checkpoint

# A token id, or one position of a picture's features.
Symbol = int | tuple[str, int]


class Block(NamedTuple):
    """A picture with the text that leads up to it. Its key names all that comes before it too."""

    positions: slice
    key: str
    video_id: str


class Prefixes:
    def __init__(self, checkpoint: Checkpoint, video_ids: Mapping[str, str]) -> None:
        """`video_ids` goes by picture key."""
        self._cache, self._model_id, self._video_ids = checkpoint.runtime.features, checkpoint.id, video_ids

    def blocks(self, symbols: Sequence[Symbol]) -> Iterator[Block]:
        lineage, start = hashlib.sha256(self._model_id.encode()), 0
        for stop in range(1, len(symbols)):
            last = symbols[stop - 1]
            if not isinstance(last, int) and isinstance(symbols[stop], int):
                lineage.update(repr(symbols[start:stop]).encode())
                yield Block(slice(start, stop), lineage.hexdigest(), self._video_ids[last[0]])
                start = stop

    def recall(self, block: Block) -> Tensor | None:
        """What was kept, flattened."""
        stored = self._cache.get(block.key)
        return None if stored is None else torch.from_numpy(np.frombuffer(stored, "<f4").copy())

    def keep(self, block: Block, states: Tensor) -> None:
        self._cache.put(block.key, states.numpy().astype("<f4").tobytes(), block.video_id, bulky=True)
