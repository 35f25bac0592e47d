"""Nearest neighbours by cosine."""

import sys

import numpy as np

from reelqa.models.protocols import Vectors

# On other systems FAISS's OpenMP runtime can clash with torch's and kill the process.
_FAISS_IS_SAFE = sys.platform == "linux"


def nearest(vectors: Vectors, query: Vectors, count: int) -> list[tuple[int, float]]:
    """(row, similarity) of the best rows, best first."""
    count = min(count, len(vectors))
    if count < 1:
        return []
    if not _FAISS_IS_SAFE:
        scores = vectors @ query
        return [(int(row), float(scores[row])) for row in np.argsort(-scores, kind="stable")[:count]]
    import faiss

    index = faiss.IndexFlatIP(vectors.shape[1])
    if faiss.get_num_gpus() and count <= 2048:  # the most that a GPU index returns
        index = faiss.index_cpu_to_all_gpus(index)
    index.add(vectors)
    scores, rows = index.search(query[None], count)
    return sorted(zip(rows[0].tolist(), scores[0].tolist(), strict=True), key=lambda hit: (-hit[1], hit[0]))
