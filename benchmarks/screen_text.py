"""Read a slide talk, against OCR of each second. The slides have a moving inset and growing lists."""

import argparse
import json
import os
import random
import time
from difflib import SequenceMatcher
from pathlib import Path

import av
import numpy as np
from known_text import FACTS, filler, found_in_top_five
from long_footage import workplace
from PIL import Image, ImageDraw, ImageFont

from reelqa import Library
from reelqa.tools import screen_text

SIZE, INSET = (1280, 720), (256, 144)
SPEAKER = Path(__file__).parent.parent / "examples" / "friday.mp4"
THEMES = [("white", "black"), ("navy", "white"), ("ivory", "dimgray")]


def plan(seconds, chance):
    """(start, end, lines, theme) for each state of the screen. A third of the slides grow line by line."""
    states, at = [], 0.0
    facts = list(zip(sorted(chance.uniform(0, 0.8 * seconds) for _ in FACTS), FACTS, strict=True))
    while at < seconds - 3:
        lines = [f"Part {len(states) + 1}", *(filler(chance) for _ in range(chance.randint(2, 5)))]
        length_s = chance.uniform(10, 60)
        counts = range(2, len(lines) + 1) if chance.random() < 1 / 3 else [len(lines)]
        if facts and facts[0][0] <= at:
            lines[-1], length_s, counts = facts.pop(0)[1][0], 3, [len(lines)]
        theme = THEMES[int(at / seconds * len(THEMES))]
        for count in counts:
            if at < seconds - 3:
                states.append(
                    (at, at := min(seconds, at + max(3, length_s / len(counts))), lines[:count], theme)
                )
    return states


def draw(lines, theme):
    image = Image.new("RGB", SIZE, theme[0])
    for row, line in enumerate(lines):
        font = ImageFont.load_default(28 if row else 48)
        ImageDraw.Draw(image).text((70, 50 + 80 * row), line, fill=theme[1], font=font)
    return av.VideoFrame.from_image(image).to_ndarray(format="yuv420p")


def build(path, states, fps, noise):
    with av.open(str(SPEAKER)) as clip:
        faces = [frame.reformat(*INSET, "gray").to_ndarray() for frame in clip.decode(video=0)]
    noises = np.random.default_rng(0).normal(0, noise, (7 if noise else 1, *SIZE[::-1]))
    with av.open(str(path), "w") as output:
        options = {"preset": "superfast", "crf": "28", "g": str(10 * fps)}
        stream = output.add_stream("libx264", fps, width=SIZE[0], height=SIZE[1], options=options)
        stream.codec_context.thread_count = 1
        for start, end, lines, theme in states:
            planes = np.stack([draw(lines, theme)] * len(noises))
            planes[:, : SIZE[1]] = np.clip(planes[:, : SIZE[1]] + noises, 0, 255)
            for number in range(round(start * fps), round(end * fps)):
                picture = planes[number % len(noises)]
                picture[SIZE[1] - INSET[1] : SIZE[1], -INSET[0] :] = faces[number * 30 // fps % len(faces)]
                output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="yuv420p")))
        output.mux(stream.encode(None))


def was_read(state, passages):
    """Whether a passage in the state's time has each of its lines, with at most a letter or two wrong."""
    start, end, lines, _ = state
    return any(
        all(any(SequenceMatcher(None, line, row).ratio() > 0.95 for row in rows) for line in lines)
        for rows in (each.text.splitlines() for each in passages if start - 0.5 <= each.frame.time_s < end)
    )


def each_second_s(view, read, every):
    """The time to read each second, scaled up from one in `every`. Its decoding is left out."""
    seconds, sampled = 0.0, view.samples[every // 2 :: every]
    for frame in sampled:
        image, started = view.image(frame), time.process_time()
        read(image)
        seconds += time.process_time() - started
    return seconds * len(view.samples) / len(sampled)


def measure(folder, options):
    path, states = folder / "slides.mp4", plan(60 * options.minutes, random.Random(options.seed))
    build(path, states, options.fps, options.noise)
    library = Library(path, home=folder / "home", device="cpu")
    kit, reader = library.kit(), library.engine.models.text_reader
    reader.read(kit.view.image(kit.view.samples[0]))  # both sides are timed with the models loaded

    started = time.process_time()
    passages = screen_text(kit)
    seconds, reads = time.process_time() - started, kit.meter.usage.model_calls

    from rapidocr import RapidOCR

    threads = {"EngineConfig.onnxruntime.intra_op_num_threads": int(os.environ.get("OMP_NUM_THREADS", -1))}
    stock = RapidOCR(params={**threads, "Global.log_level": "critical"})
    stock(kit.view.image(kit.view.samples[0]))
    stock_s, tuned_s = (each_second_s(kit.view, read, options.peer_every) for read in (stock, reader.read))

    hidden = [(question, state[:2]) for fact, question in FACTS for state in states if fact in state[2]]
    return {
        **vars(options),
        "screens": len(states),
        "screens_missed": sum(not was_read(state, passages) for state in states),
        "passages": len(passages),
        "reads": reads,
        "cpu_s": round(seconds, 1),
        "peer_cpu_s": round(stock_s, 1),
        "times_faster": round(stock_s / seconds, 1),
        "peer_with_our_settings_cpu_s": round(tuned_s, 1),
        "times_faster_with_our_settings": round(tuned_s / seconds, 1),
        **found_in_top_five(library, passages, hidden),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--fps", type=int, default=30)
    parser.add_argument("--noise", type=float, default=0, help="sensor noise, in levels of 255")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peer-every", type=int, default=1, help="time the peer on one second in this many")
    with workplace(parser) as (folder, options):
        print(json.dumps(measure(folder, options)))
