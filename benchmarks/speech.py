"""Transcribe a recording that is half silence, against transformers' pipeline. Needs espeak-ng."""

import argparse
import io
import json
import random
import subprocess
from fractions import Fraction

import av
import numpy as np
from known_text import FACTS, filler, found_in_top_five
from long_footage import timed, workplace
from PIL import Image

from reelqa import Library
from reelqa.models.protocols import SAMPLE_RATE
from reelqa.tools import transcribe
from reelqa.video.sound import read_sound

VOICES = ("en-us", "en-gb", "en-us+m3", "en-us+f3")


def speak(text, voice):
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", "150", text]
    with av.open(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout)) as wave:
        resampler = av.AudioResampler("fltp", "mono", SAMPLE_RATE)
        blocks = [block for frame in wave.decode(audio=0) for block in resampler.resample(frame)]
    return np.concatenate([block.to_ndarray()[0] for block in blocks])


def build(path, seconds, seed):
    """Turns of 1 to 12 sentences, each followed by as long a quiet. Returns (sentence, span) pairs."""
    chance = random.Random(seed)
    sound = np.random.default_rng(seed).standard_normal(seconds * SAMPLE_RATE, np.float32) * 0.002
    facts = list(zip(sorted(chance.uniform(0, 0.8 * seconds) for _ in FACTS), FACTS, strict=True))
    spoken, at = [], 0
    while at < len(sound):
        voice, turn_start = chance.choice(VOICES), at
        for _ in range(chance.randint(1, 12)):
            text = facts.pop(0)[1][0] if facts and facts[0][0] * SAMPLE_RATE <= at else filler(chance)
            samples = speak(text, voice)
            if at + len(samples) <= len(sound):
                sound[at : at + len(samples)] += 0.7 * samples
                spoken.append((text, (at / SAMPLE_RATE, (at + len(samples)) / SAMPLE_RATE)))
            at += len(samples)
        at += at - turn_start
    with av.open(str(path), "w") as output:
        video = output.add_stream("libx264", 1, width=64, height=48)
        audio = output.add_stream("aac", SAMPLE_RATE, layout="mono", options={"aac_coder": "fast"})
        for second, samples in enumerate(sound.reshape(seconds, 1, -1)):
            output.mux(video.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 48)))))
            block = av.AudioFrame.from_ndarray(samples, format="fltp", layout="mono")
            block.sample_rate, block.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
            block.pts = second * SAMPLE_RATE
            output.mux(audio.encode(block))
        output.mux([*video.encode(None), *audio.encode(None)])
    return spoken


def word_errors(truth, heard):
    heard, steps = np.array(heard), np.arange(len(heard) + 1)
    row = steps
    for number, word in enumerate(truth, 1):
        row = np.concatenate([[number], np.minimum(row[1:] + 1, row[:-1] + (heard != word))])
        row = np.minimum.accumulate(row - steps) + steps
    return int(row[-1])


def measure(folder, options):
    from transformers import AutoTokenizer, pipeline

    path = folder / "talk.mp4"
    spoken = build(path, round(60 * options.minutes), options.seed)
    library = Library(path, home=folder / "home", transcriber=f"hf:{options.model}", device="cpu")
    kit, model = library.kit(), library.engine.models.transcriber
    normalize = AutoTokenizer.from_pretrained(model.checkpoint.folder).normalize

    def words(texts):
        return normalize(" ".join(texts)).split()

    # Both sides are timed with their models loaded.
    model.voice_chances(speak("Ready.", VOICES[0]))
    model.transcribe([speak("Ready.", VOICES[0])])
    passages, seconds = timed(lambda: transcribe(kit))
    hidden = [(question, dict(spoken)[fact]) for fact, question in FACTS if fact in dict(spoken)]
    figures = {
        **vars(options),
        "words": len(truth := words(text for text, _ in spoken)),
        "cpu_s": round(seconds, 1),
        "word_errors": word_errors(truth, words(each.text for each in passages)),
        "passages": len(passages),
        "passages_in_silence": sum(
            not any(a < each.span[1] and each.span[0] < b for _, (a, b) in spoken) for each in passages
        ),
        **found_in_top_five(library, passages, hidden),
    }
    if options.peer_minutes != 0:
        peer = pipeline("automatic-speech-recognition", str(model.checkpoint.folder), device="cpu")
        # A sample ends where a sentence does.
        wanted_s, end_s = 60 * (options.peer_minutes or options.minutes), kit.view.extent[1]
        until_s = next((span[1] for _, span in spoken if span[1] >= wanted_s), end_s)

        def run_peer():
            blocks = read_sound(path, kit.view.timeline, 0, until_s, SAMPLE_RATE, "mono")
            sound = np.concatenate([block[0] for block in blocks])
            # Greedy like ours; the pipeline's default of 5 beams is slower.
            return peer(sound, return_timestamps=True, generate_kwargs={"num_beams": 1})["text"]

        text, peer_s = timed(run_peer)
        (folder / "peer.txt").write_text(text)
        truth = words(text for text, span in spoken if span[0] < until_s)
        ours = words(each.text for each in passages if sum(each.span) / 2 < until_s)
        figures["sample"] = {
            "seconds": round(until_s),
            "words": len(truth),
            "word_errors": word_errors(truth, ours),
            "peer_word_errors": word_errors(truth, words([text])),
            "peer_words": len(words([text])),
            "peer_cpu_s": round(peer_s, 1),
        }
        figures["times_faster"] = round(peer_s * end_s / until_s / seconds, 2)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--model", default="openai/whisper-base")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peer-minutes", type=float, help="give the peer only this much; 0 leaves it out")
    with workplace(parser) as (folder, options):
        print(json.dumps(measure(folder, options)))
