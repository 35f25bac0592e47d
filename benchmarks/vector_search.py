"""Search a library's worth of synthetic vectors, against FAISS's exact search.

Vectors lie as an image embedder's do: shots near their scene, scenes near their topic, and all off-centre.
Queries lie as texts do: off-centre in another direction, and only weakly like the scene they describe.
"""

import argparse
import json

import faiss
import numpy as np
from long_footage import timed

from reelqa.memory.vectors import VectorIndex

WIDTH, SHOTS_AN_HOUR, SHOTS_A_SCENE, TOPICS = 768, 600, 5, 2000


def measure(hours, queries, seed):
    chance = np.random.default_rng(seed)

    def unit(rows):
        return rows / np.linalg.norm(rows, axis=-1, keepdims=True)

    def directions(count):
        return unit(chance.standard_normal((count, WIDTH), np.float32))

    (picture_centre, text_centre), topics = directions(2), directions(TOPICS)
    count = round(hours * SHOTS_AN_HOUR / SHOTS_A_SCENE)
    scenes = topics[chance.integers(TOPICS, size=count)] + 0.8 * directions(count)
    exact = faiss.IndexFlatIP(WIDTH)
    for start in range(0, count, 4096):
        shots = np.repeat(scenes[start : start + 4096], SHOTS_A_SCENE, 0)
        exact.add(unit(1.2 * picture_centre + shots + 0.4 * directions(len(shots))))
    asked = unit(2 * text_centre + scenes[chance.integers(count, size=queries)] + 2 * directions(queries))

    index = VectorIndex()  # a label for each vector, so that recall counts vectors and not videos
    _, build_s = timed(lambda: index.add((row, exact.reconstruct(row)[None]) for row in range(exact.ntotal)))
    truth, exact_s = timed(lambda: [exact.search(query[None], 10)[1][0].tolist() for query in asked])
    found, ours_s = timed(lambda: [index.search(query, 10) for query in asked])
    return {
        "hours": hours,
        "vectors": exact.ntotal,
        "build_cpu_s": round(build_s, 1),
        "query_ms": round(1000 * ours_s / queries, 2),
        "exact_query_ms": round(1000 * exact_s / queries, 2),
        "times_faster": round(exact_s / ours_s, 1),
        "recall_at_10": np.mean([len(set(a) & set(b)) / 10 for a, b in zip(truth, found, strict=True)]).round(
            3
        ),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=1000)
    parser.add_argument("--queries", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    print(json.dumps(measure(**vars(parser.parse_args()))))
