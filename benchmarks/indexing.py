"""Index joined clips, against embedding each second with the same model.

DATA holds videos/ and moments.jsonl (video, query, spans). The labelled clips play once each, and the others
repeat to fill the time, so that each query has one right place.
"""

import argparse
import json
from itertools import chain, count, cycle
from pathlib import Path

import numpy as np
from long_footage import FPS, clip_frames, timed, workplace, write
from PIL import Image

from reelqa import Engine
from reelqa.tools import retrieve
from reelqa.tools.indexing import frame_vectors, shots


def build(path, data, seconds):
    """Returns (query, spans in the long video) for each moment that it holds."""
    moments = [json.loads(line) for line in (data / "moments.jsonl").read_text().splitlines()]
    clips, labelled = sorted((data / "videos").iterdir()), {moment["video"] for moment in moments}
    filler = [clip for clip in clips if clip.stem not in labelled]
    starts_s, frames = {}, count()

    def pictures():
        number = 0
        for clip in chain((clip for clip in clips if clip.stem in labelled), cycle(filler)):
            starts_s.setdefault(clip.stem, number / FPS)
            for picture in clip_frames(clip):
                number = next(frames) + 1
                yield picture

    write(path, pictures(), seconds)
    placed = [
        (moment["query"], np.array(moment["spans"]) + starts_s[moment["video"]])
        for moment in moments
        if moment["video"] in starts_s
    ]
    return [(query, spans) for query, spans in placed if spans.max() <= seconds]


def is_found(frames, spans):
    return any(start <= frame.time_s <= end for frame in frames for start, end in spans)


def measure(folder, options):
    path = folder / "joined.mp4"
    moments = build(path, options.data, 60 * options.minutes)
    engine = Engine(home=folder / "home", device="cpu")
    embedder = engine.models.embedder
    embedder.embed_images([Image.new("RGB", (64, 64))])  # both sides are timed with the model loaded

    def index():
        kit = engine.kit(engine.open(path))
        return kit, len(frame_vectors(kit, [shot.frame for shot in shots(kit)]))

    (kit, key_frames), ours_s = timed(index)
    samples = kit.view.samples

    def embed_each_second():
        batches = (samples[start : start + 32] for start in range(0, len(samples), 32))
        return np.concatenate([embedder.embed_images([kit.picture(f).load() for f in b]) for b in batches])

    dense, peer_s = timed(embed_each_second)
    np.save(folder / "dense.npy", dense)
    queries = kit.meter.embed_texts(embedder, [query for query, _ in moments])
    ours = [is_found([hit.frame for hit in retrieve(kit, query)], spans) for query, spans in moments]
    peer = [
        is_found([samples[row] for row in np.argsort(-dense @ vector)[:5]], spans)
        for vector, (_, spans) in zip(queries, moments, strict=True)
    ]
    return {
        "minutes": options.minutes,
        "key_frames": key_frames,
        "cpu_s": round(ours_s, 1),
        "peer_frames": len(samples),
        "peer_cpu_s": round(peer_s, 1),
        "times_faster": round(peer_s / ours_s, 2),
        "queries": len(moments),
        "found_in_top_5": sum(ours),
        "peer_found_in_top_5": sum(peer),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    with workplace(parser) as (folder, options):
        print(json.dumps(measure(folder, options)))
