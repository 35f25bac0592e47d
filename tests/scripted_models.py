"""Stand-in models that understand the coloured scenes of `tests.synthetic`, and record what they see."""

import json
import re
from itertools import groupby

import numpy as np

from reelqa.models.protocols import SAMPLE_RATE, VOICE_STEP_S, Detection, Reply, TextLine, Word

COLOURS = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1), "yellow": (1, 1, 0), "white": (1, 1, 1)}


def colour_of(image):
    mean = np.asarray(image.convert("RGB"), float).mean((0, 1))
    lit = tuple(int(channel > 100) for channel in mean)
    return next((name for name, channels in COLOURS.items() if channels == lit), "black")


def colours_in(text):
    return re.findall("|".join(COLOURS), text.lower())


def first_valid(schema):
    """The last reading that a plan's grammar allows, which is the one that uses most of the question."""
    if "anyOf" in schema:
        return first_valid(schema["anyOf"][-1])
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: first_valid(rule) for name, rule in schema["properties"].items()}
    if schema.get("type") == "array":
        return [first_valid(schema["items"])]
    return {"string": "What colour is it?", "boolean": True, "integer": 0, "number": 0}[schema["type"]]


class ScriptedChat:
    """Replies with `script(prompt)`: a `Reply` or a text."""

    def __init__(self, script, id="scripted", local=True):
        self.script, self.id, self.local, self.prompts = script, id, local, []

    def reply(self, prompts):
        for prompt in prompts:
            self.prompts.append(prompt)
            reply = self.script(prompt)
            yield reply if isinstance(reply, Reply) else Reply(reply, None, 10, 1)


def see_colours(prompt):
    """A sound model: it goes by the pictures or, with none, by the notes above the question."""
    text = prompt.parts[-1]
    seen = [colour_of(picture.load()) for picture in prompt.pictures]
    seen += colours_in(" ".join(part for part in prompt.parts[:-1] if isinstance(part, str)))
    seen += colours_in(text.partition("Question:")[0]) if "Question:" in text else []
    if prompt.schema:
        return json.dumps(first_valid(prompt.schema))
    if not prompt.choices:
        return f"It is {max(seen, key=seen.count)}." if seen else "Something."
    if prompt.choices == ("Yes", "No"):
        scores = [3.0 if set(colours_in(text)) & set(seen) else -3.0, 0.0]
    else:
        options = re.findall(r"^[A-Z]\. (.*)$", text, re.MULTILINE) or prompt.choices
        scores = [4.0 * sum(map(seen.count, colours_in(option))) / max(1, len(seen)) for option in options]
    logprobs = np.array(scores) - np.logaddexp.reduce(scores)
    return Reply(prompt.choices[int(logprobs.argmax())], tuple(logprobs.tolist()), 10, 1)


class ColourEmbedder:
    id = "colour-embedder"

    def __init__(self):
        self.images = []

    def embed_images(self, images):
        colours = [colour_of(image) for image in images]
        self.images += colours
        return self.embed_texts(colours)

    def embed_texts(self, texts):
        rows = np.array(
            [[*(name in colours_in(text) for name in COLOURS), 0.1] for text in texts], np.float32
        )
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class ColourDetector:
    id = "colour-detector"

    def detect(self, picture, label):
        is_there = colour_of(picture.load()) in colours_in(label)
        return [Detection(0.9, (0.1, 0.2, 0.8, 0.9))] if is_there else []


class ToneTranscriber:
    """Takes any sound for a voice, and each steady tone for a sentence that names its pitch: "600."."""

    id = "tone-transcriber"

    def __init__(self):
        self.clips = []

    def voice_chances(self, sound):
        return (np.abs(_steps(sound)).max(1) > 0.05).astype(np.float32)

    def transcribe(self, clips):
        self.clips += clips
        return [list(self._words(clip)) for clip in clips]

    def _words(self, clip):
        hertz = np.abs(np.fft.rfft(_steps(clip))).argmax(1) / VOICE_STEP_S
        start_s = 0.0
        for pitch, run in groupby(np.round(hertz, -2) * self.voice_chances(clip)):
            end_s = start_s + len(list(run)) * VOICE_STEP_S
            if pitch and end_s - start_s > 0.1:
                yield Word(start_s, end_s, f" {pitch:.0f}.")
            start_s = end_s


def _steps(sound):
    size = round(VOICE_STEP_S * SAMPLE_RATE)
    return np.pad(sound, (0, -len(sound) % size)).reshape(-1, size)


class ColourReader:
    """Reads each patch of magenta or cyan as that word, so that plain scenes hold no text."""

    id = "colour-reader"

    def __init__(self):
        self.sizes = []

    def read(self, image):
        self.sizes.append(image.size)
        lit, lines = np.asarray(image) > 127, []
        for word, channels in (("magenta", (1, 0, 1)), ("cyan", (0, 1, 1))):
            rows, columns = np.nonzero((lit == channels).all(-1))
            if len(rows) > 200:
                lines.append(TextLine(word, (columns.min(), rows.min(), columns.max(), rows.max())))
        return lines


def colour_models():
    """Keywords for `Library` or `Engine`."""
    return {
        "model": ScriptedChat(see_colours),
        "embedder": ColourEmbedder(),
        "text_embedder": ColourEmbedder(),
        "detector": ColourDetector(),
        "transcriber": ToneTranscriber(),
        "text_reader": ColourReader(),
    }
