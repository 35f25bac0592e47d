"""The default agent's quality figures that `reelqa eval` does not give, and its ablations.

    python benchmarks/witness_quality.py DATA TRIAL... [--set SECTION.NAME=VALUE ...]

DATA holds videos/, captions/ and the question files that docs/results.md describes. Each --set is one
ablation, reported as a paired difference from the defaults.
"""

import argparse
import itertools
import json
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from reelqa import Engine
from reelqa.agents.witness.grounding import ground
from reelqa.agents.witness.parsing import parse
from reelqa.memory.working import WorkingMemory
from reelqa.video.view import View

# Clips to join, as (video, start in seconds, what it shows). The descriptions are model-labelled.
TRIPLES = [
    [
        ("ysTmUTQ5wZE_17_45", 2, "a panda climbs a step"),
        ("UXs3eq68ZjE_250_255", 0, "someone pours rice into a pot"),
        ("v_GGSY1Qvo990", 6, "a woman lifts a barbell"),
    ],
    [
        ("8670554760", 1, "people play ice hockey"),
        ("8665030691", 10, "a boy swings a bat"),
        ("8968804598", 3, "men train in a hall"),
    ],
]
CLIP_S, RATE = 4, 10


def rows(data, name):
    return [json.loads(line) for line in (data / name).read_text().splitlines()]


def view_of(engine, data, video):
    return engine.open(next((data / "videos").glob(f"{video}.*")))


def ask_all(engine, data, asked):
    """Answers to (video, question, options), a few at a time so that the model batches them."""
    with ThreadPoolExecutor(6) as pool:
        return list(pool.map(lambda item: engine.answer(view_of(engine, data, item[0]), *item[1:]), asked))


def overlaps(span, gold):
    """(IoP, IoU), each against its best gold span."""
    shared = [(max(0, min(end, span[1]) - max(start, span[0])), start, end) for start, end in gold]
    iou = max(inside / (max(end, span[1]) - min(start, span[0])) for inside, start, end in shared)
    return max(inside for inside, _, _ in shared) / (span[1] - span[0]), iou


def choice(engine, data):
    items = rows(data, "choice.jsonl")
    answers = ask_all(engine, data, [(item["video"], item["question"], item["options"]) for item in items])
    right = np.array([answer.choice == item["answer"] for item, answer in zip(items, answers, strict=True)])
    grounded = np.array([answer.grounded for answer in answers])
    confidence = np.array([answer.confidence for answer in answers])
    bins = np.minimum((confidence * 10).astype(int), 9)
    error = sum(abs((confidence - right)[bins == number].sum()) for number in range(10)) / len(items)
    print(f"  expected calibration error, 10 bins: {error:.3f}; {grounded.sum()} grounded, of which", end=" ")
    print(
        f"{right[grounded].sum()} right; {(~grounded).sum()} guesses, of which {right[~grounded].sum()} right"
    )
    return {"accuracy": [(item["video"], value) for item, value in zip(items, right, strict=True)]}


def moments(engine, data):
    items = [item for item in rows(data, "moments.jsonl") if not item["query"].strip().endswith("?")]
    answers = ask_all(
        engine, data, [(item["video"], f"When does this happen: {item['query']}") for item in items]
    )
    spans = [(a.evidence[0].start_s, a.evidence[0].end_s) if a.evidence else None for a in answers]
    mean_s = np.mean([end - start for start, end in filter(None, spans)])
    print(f"  {spans.count(None)} declined, scored 0; mean span {mean_s:.1f} s")
    pairs = zip(items, spans, strict=True)
    return {
        "mIoU": [(item["video"], overlaps(span, item["spans"])[1] if span else 0) for item, span in pairs]
    }


def caption_spans(engine, data):
    """Runs the parse and ground stages alone: the span that the answer is then checked against."""
    captions = json.loads((data / "captions" / "nextqa.json").read_text())
    found = {"mIoP": [], "mIoU": []}
    lengths = []
    for item in filter(lambda item: item["spans"], rows(data, "captions_choice.jsonl")):
        kit = engine.kit(View.of_captions(item["video"], captions[item["video"]]))
        memory = WorkingMemory(item["question"], tuple(item["options"]))
        for stage in (parse, ground):
            vars(memory).update(stage(memory, kit))
        span = memory.scratch.finding.span
        lengths.append(span[1] - span[0])
        for name, value in zip(found, overlaps(span, item["spans"]), strict=True):
            found[name].append((item["video"], value))
    print(f"  mean span {np.mean(lengths):.1f} s")
    return found


def declining(engine, data):
    """On the videos, and with the absent things, that played no part in setting the thresholds."""
    absent = Path(__file__).with_name("absent_questions.txt").read_text().splitlines()[1::2]
    by_video = {}
    for item in rows(data, "open.jsonl"):
        if not item["source"].startswith("next"):
            by_video.setdefault(item["video"], []).append(item["question"])
    questions = itertools.cycle(absent)
    groups = {
        "absent declined": [(video, next(questions)) for video in by_video for _ in range(6)],
        "answerable declined": [
            (v, q) for v, asked in by_video.items() for q in random.Random(0).sample(asked, 6)
        ],
    }
    found = {}
    for name, asked in groups.items():
        answers = ask_all(engine, data, asked)
        found[name] = [(video, a.status == "not_found") for (video, _), a in zip(asked, answers, strict=True)]
        for (video, question), answer in zip(asked, answers, strict=True):
            if (answer.status == "not_found") != (name == "absent declined"):
                print(f"  wrong on {video}: {question} -> {answer.answer}")
    return found


def join(engine, data, clips, path):
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", rate=RATE, width=480, height=320, options={"threads": "1"})
        for number, (video, start_s, _) in enumerate(clips):
            view = view_of(engine, data, video)
            for tick, frame in enumerate(view.frames(1 / RATE, (start_s, start_s + CLIP_S))):
                picture = av.VideoFrame.from_image(view.image(frame).resize((480, 320)))
                picture.pts, picture.time_base = number * CLIP_S * RATE + tick, Fraction(1, RATE)
                output.mux(stream.encode(picture))
        output.mux(stream.encode())


def before_after(engine, data):
    found = {"what comes before or after": [], "before or after?": []}
    with tempfile.TemporaryDirectory() as folder:
        orders = [order for triple in TRIPLES for order in itertools.permutations(triple)]
        for number, clips in enumerate(orders):
            join(engine, data, clips, path := Path(folder, f"{number}.mp4"))
            view, (first, middle, last) = engine.open(path), [text for _, _, text in clips]
            for word, gold in (("before", first), ("after", last)):
                answer = engine.answer(view, f"What happens {word} {middle}?", sorted([first, last]))
                found["what comes before or after"].append((number, answer.answer == gold))
            one, other = sorted([first, middle])
            answer = engine.answer(view, f"Does {one} happen before or after {other}?", ["before", "after"])
            found["before or after?"].append(
                (number, answer.answer == ("before" if one == first else "after"))
            )
    return found


def interval(pairs):
    """The mean in points, with a 95% bootstrap interval over videos."""
    groups = {}
    for video, value in pairs:
        groups.setdefault(video, []).append(float(value))
    sums, counts = np.array([(sum(values), len(values)) for values in groups.values()]).T
    draws = np.random.default_rng(0).integers(len(sums), size=(5000, len(sums)))
    low, high = 100 * np.quantile(sums[draws].sum(1) / counts[draws].sum(1), [0.025, 0.975])
    return f"{100 * sums.sum() / counts.sum():.1f} ({low:.1f} to {high:.1f}), n = {len(pairs)}"


def main():
    trials = {trial.__name__: trial for trial in (choice, moments, caption_spans, declining, before_after)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("trials", nargs="+", choices=trials)
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    engine = Engine()
    for name in arguments.trials:
        print(name)
        defaults = trials[name](engine, arguments.data)
        for metric, pairs in defaults.items():
            print(f"  {metric}: {interval(pairs)}", flush=True)
        for assignment in arguments.set:
            path, value = assignment.split("=")
            section, _, key = path.rpartition(".")
            changed = Engine(**({section: {key: value}} if section else {key: value}), **vars(engine.models))
            for metric, pairs in trials[name](changed, arguments.data).items():
                gaps = [(v, float(a) - b) for (v, a), (_, b) in zip(pairs, defaults[metric], strict=True)]
                print(f"  {assignment}: {metric} {interval(pairs)}; change {interval(gaps)}", flush=True)


if __name__ == "__main__":
    main()
