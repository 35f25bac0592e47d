"""Nearest neighbours by cosine."""

import io
import math
import sys
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reelqa.models.protocols import Vectors

# On other systems FAISS's OpenMP runtime can clash with torch's and kill the process.
_FAISS_IS_SAFE = sys.platform == "linux"
APPROXIMATE_FROM = 50_000  # vectors: about 80 hours of busy footage
_PROBED_SHARE, _FEWEST_PROBED = 0.1, 80
_TRAINING_PER_CELL = 40
_OUTGROWN = 4  # times the number of vectors that the cells were drawn for
_BLOCK = 16_384
_MOST_FROM_GPU = 2048


def nearest(vectors: Vectors, query: Vectors, count: int) -> list[tuple[int, float]]:
    """(row, similarity) of the best rows, best first."""
    count = min(count, len(vectors))
    if count < 1:
        return []
    if not _FAISS_IS_SAFE:
        scores = vectors @ query
        return [(int(row), float(scores[row])) for row in np.argsort(-scores, kind="stable")[:count]]
    import faiss

    scores, rows = faiss.knn(query[None], vectors, count, faiss.METRIC_INNER_PRODUCT)
    return sorted(zip(rows[0].tolist(), scores[0].tolist(), strict=True), key=lambda hit: (-hit[1], hit[0]))


class VectorIndex:
    """Labelled vectors. Exact while they are few, then an inverted file of 8-bit codes. Not for threads."""

    def __init__(self) -> None:
        self._vectors: Vectors = np.empty((0, 0), np.float32)
        self._labels: NDArray[np.int64] = np.empty(0, np.int64)
        # An embedder's vectors all lean one way, which would blur the cells. Taking it off changes no rank.
        self._centre: Vectors = np.empty(0, np.float32)
        self._cells: Any = None
        self._searched: Any = None

    @property
    def is_approximate(self) -> bool:
        return self._cells is not None

    @property
    def is_outgrown(self) -> bool:
        """Whether a new index would search faster."""
        return self.is_approximate and self._cells.ntotal > _OUTGROWN * self._cells.nlist**2

    def add(self, groups: Iterable[tuple[int, Vectors]]) -> None:
        """Each group's vectors share its label."""
        # Half precision, as stored, while a whole library waits to be added.
        filled = [(label, vectors.astype(np.float16)) for label, vectors in groups if len(vectors)]
        if not filled:
            return
        labels = np.concatenate([self._labels, *(np.full(len(rows), label) for label, rows in filled)])
        held = [self._vectors.astype(np.float16)] if len(self._labels) else []
        vectors = np.concatenate([*held, *(rows for _, rows in filled)])
        del filled
        self._searched = None
        if not self.is_approximate and _FAISS_IS_SAFE and len(labels) >= APPROXIMATE_FROM:
            self._centre = vectors.mean(0, np.float32)
            self._cells = _trained(vectors, self._centre)
            self._vectors, self._labels = self._vectors[:0].copy(), labels[:0].copy()
        if not self.is_approximate:
            self._vectors, self._labels = vectors.astype(np.float32), labels
            return
        for start in range(0, len(labels), _BLOCK):
            block = slice(start, start + _BLOCK)
            self._cells.add_with_ids(vectors[block] - self._centre, labels[block])

    def remove(self, labels: Collection[int]) -> None:
        if labels and self.is_approximate:
            self._cells.remove_ids(np.array(list(labels), np.int64))
        elif labels:
            kept = ~np.isin(self._labels, list(labels))
            self._vectors, self._labels = self._vectors[kept], self._labels[kept]
        self._searched = None

    def search(self, query: Vectors, count: int) -> list[int]:
        """The labels of the nearest vectors, best first."""
        if not self.is_approximate:
            return [int(self._labels[row]) for row, _ in nearest(self._vectors, query, count)]
        import faiss

        if self._searched is None:
            has_gpu = faiss.get_num_gpus() > 0
            self._searched = faiss.index_cpu_to_all_gpus(self._cells) if has_gpu else self._cells
        _, labels = self._searched.search(query[None], min(count, _MOST_FROM_GPU))
        return [label for label in labels[0].tolist() if label >= 0]

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {"vectors": self._vectors.astype(np.float16), "labels": self._labels}
        if self.is_approximate:
            import faiss

            arrays |= {"cells": faiss.serialize_index(self._cells), "centre": self._centre}
        np.savez(archive := io.BytesIO(), **arrays)
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "VectorIndex":
        index = cls()
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            index._vectors, index._labels = archive["vectors"].astype(np.float32), archive["labels"]
            if "cells" in archive:
                import faiss

                index._cells, index._centre = faiss.deserialize_index(archive["cells"]), archive["centre"]
        return index


def _trained(vectors: NDArray[np.float16], centre: Vectors) -> Any:
    import faiss

    count = math.isqrt(len(vectors))
    cells: Any = faiss.index_factory(vectors.shape[1], f"IVF{count},SQ8", faiss.METRIC_INNER_PRODUCT)
    cells.cp.min_points_per_centroid = 1  # else FAISS prints a warning
    cells.train(vectors[:: max(1, count // _TRAINING_PER_CELL)] - centre)
    cells.nprobe = max(_FEWEST_PROBED, math.ceil(_PROBED_SHARE * count))
    return cells
