"""Hide 3-second events in a long video, and count those that `retrieve` puts in its top 5.

cuts: 3 s of each labelled clip of DATA, among the other clips. Each is sought by the data set's longest
statement about that moment, and by a model-labelled description of its picture.
crossing: drawn objects that cross a fixed view with sensor noise, drifting light and a restless patch.
"""

import argparse
import json
import random
from itertools import count, cycle, islice
from pathlib import Path

import av
import numpy as np
from long_footage import FPS, SIZE, clip_frames, timed, workplace, write
from PIL import Image, ImageDraw

from reelqa import Engine
from reelqa.tools import retrieve
from reelqa.tools.indexing import shots

EVENT_FRAMES = 3 * FPS
ROOM = Path(__file__).parent.parent / "examples" / "one-by-one-person-detection.mp4"
SHAPES = {"triangle": 3, "square": 4, "ball": 40}
COLOURS = ("red", "green", "blue", "yellow")
# Model-labelled from each event's middle frame. The data sets' statements often name only a detail.
DESCRIPTIONS = {
    "4240545211": "a person riding a bicycle",
    "4591061010": "a man and a small child on a basketball court",
    "5587257558": "two people standing in the snow by a blue hut",
    "5804131706": "a group of people singing outdoors at night",
    "6037747123": "three people on a golf course",
    "8665030691": "a boy holding a baseball bat",
    "8670554760": "an ice hockey game",
    "v_GGSY1Qvo990": "a weightlifter holding a barbell overhead",
    "v_TpB_zMG3XBA": "a woman water skiing",
    "v_XQWebGbAjxU": "curling stones on ice",
    "v_ZNVhz7ctTq0": "a white dog on a sidewalk",
    "v_oZTFplEHVDo": "a page of text with stick figures",
    "v_rBMQFpHspmo": "a boy beside blue mats in a gym",
}
RADIUS = 36  # pixels: a fifth of the picture's height across


def cuts(data):
    """The background's pictures, and for each event's queries a function that draws its event's nth frame."""
    moments = [json.loads(line) for line in (data / "moments.jsonl").read_text().splitlines()]
    statements = sorted((m for m in moments if "?" not in m["query"]), key=lambda m: len(m["query"]))
    chosen, clips = {m["video"]: m for m in statements}, sorted((data / "videos").iterdir())
    events = {}
    for clip in (clip for clip in clips if clip.stem in chosen):
        middle_s = sum(chosen[clip.stem]["spans"][0]) / 2
        frames = list(islice(clip_frames(clip, max(0, middle_s - 1.5)), EVENT_FRAMES))
        queries = (DESCRIPTIONS[clip.stem], chosen[clip.stem]["query"])
        events[queries] = lambda _, number, frames=frames: frames[number % len(frames)]
    others = [clip for clip in clips if clip.stem not in chosen]
    return (picture for clip in cycle(others) for picture in clip_frames(clip)), events


def crossing(_):
    room = next(clip_frames(ROOM)).astype(np.int16)
    noises = np.random.default_rng(0).normal(0, 4, (13, *room.shape)).astype(np.int16)

    def background():
        for number in count():
            picture = room + noises[number % len(noises)]
            picture[: SIZE[1]] += round(10 * np.sin(number / FPS / 100))
            if number // (300 * FPS) % 2:  # as a tree does when the wind gets up
                picture[20:80, 20:100] += round(40 * np.sin(number / 7))
            yield picture.clip(0, 255).astype(np.uint8)

    def event(colour, sides):
        def draw(picture, number):
            image = av.VideoFrame.from_ndarray(picture, format="yuv420p").to_image()
            place = (SIZE[0] * (number + 0.5) / EVENT_FRAMES, 0.7 * SIZE[1], RADIUS)
            ImageDraw.Draw(image).regular_polygon(place, sides, fill=colour)
            return av.VideoFrame.from_image(image).to_ndarray(format="yuv420p")

        return draw

    return background(), {
        (f"a {c} {name}",): event(c, sides) for c in COLOURS for name, sides in SHAPES.items()
    }


def measure(folder, kind, options):
    background, events = kind(options.data)
    seconds, chance = 60 * options.minutes, random.Random(options.seed)
    slot = int(seconds * FPS / len(events))
    firsts = {query: n * slot + chance.randrange(slot - EVENT_FRAMES) for n, query in enumerate(events)}
    due = {first + n: (query, n) for query, first in firsts.items() for n in range(EVENT_FRAMES)}
    pictures = (
        events[due[number][0]](picture, due[number][1]) if number in due else picture
        for number, picture in enumerate(background)
    )
    engine = Engine(home=folder / "home", device="cpu")
    kit = engine.kit(engine.open(write(folder / f"{kind.__name__}.mp4", pictures, seconds)))
    engine.models.embedder.embed_images([Image.new("RGB", (64, 64))])
    _, index_s = timed(lambda: retrieve(kit, "anything"))

    def shown(query, found):
        return any(0 <= each.frame.index - firsts[query] < EVENT_FRAMES for each in found)

    return {
        "kind": kind.__name__,
        "minutes": options.minutes,
        "key_frames": len(shots(kit)),
        "index_cpu_s": round(index_s, 1),
        "events": len(events),
        "with_a_key_frame": sum(shown(query, shots(kit)) for query in events),
        "in_top_5": np.sum(
            [[shown(each, retrieve(kit, text)) for text in each] for each in events], 0
        ).tolist(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    with workplace(parser) as (folder, options):
        for kind in (cuts, crossing):
            print(json.dumps(measure(folder, kind, options)), flush=True)
