"""Videos and models for the tests of folders."""

import os
import signal
import zlib
from pathlib import Path

import numpy as np
from PIL import ImageDraw

from reelqa import Library
from tests.scripted_models import ColourEmbedder, colour_models
from tests.synthetic import scenes, write_video


class WordEmbedder:
    id = "word-embedder"

    def embed_texts(self, texts):
        rows = np.full((len(texts), 256), 1e-3, np.float32)
        for row, text in zip(rows, texts, strict=True):
            row[[zlib.crc32(word.strip(".?").encode()) % 256 for word in text.lower().split()]] = 1
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class MortalEmbedder(ColourEmbedder):
    """Kills its process the first time that any process shows it something blue."""

    def __init__(self, grave):
        super().__init__()
        self.grave = Path(grave)

    def embed_images(self, images):
        vectors = super().embed_images(images)
        if "blue" in self.images and not self.grave.exists():
            self.grave.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return vectors


def library_of(path, **keywords):
    return Library(path, **colour_models() | {"text_embedder": WordEmbedder(), "agent": "morevqa"} | keywords)


def clip(path, *colours_and_seconds, said=None, **keywords):
    path.parent.mkdir(parents=True, exist_ok=True)
    if said:
        path.with_suffix(".srt").write_text(f"1\n00:00:01,000 --> 00:00:02,000\n{said}\n")
    return write_video(path, scenes(*colours_and_seconds, fps=2), fps=2, **keywords)


def slide(path):
    """Shows what `ColourReader` reads as "magenta" from 4 s on."""
    pictures = scenes(("black", 8), fps=2)
    for picture in pictures[8:]:
        ImageDraw.Draw(picture).rectangle((10, 10, 30, 20), "magenta")
    return write_video(path, pictures, fps=2)


def stored(library):
    """All that a store holds about its videos' content."""
    tables = ("shots", "vectors", "notes", "indexed")
    return {table: sorted(library.engine.memory.store.read(f"SELECT * FROM {table}")) for table in tables}


def outcomes(rows):
    return [{name: value for name, value in row.items() if name != "usage"} for row in rows]
