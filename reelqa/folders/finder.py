"""Finding the moments on a shelf that match words or a picture."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from reelqa.agents.answering import cite
from reelqa.answer import Evidence
from reelqa.errors import UsageError
from reelqa.folders.shelf import Entry, Shelf
from reelqa.memory.catalogue import Catalogue, best_by_words, keep_words
from reelqa.memory.results import digest
from reelqa.models.protocols import Vectors
from reelqa.spans import Span
from reelqa.tools import Kit
from reelqa.tools.fusion import Match, frame_matches, fuse, passage_matches
from reelqa.tools.retrieval import embedded_shots
from reelqa.tools.searchable import Source, passages

_FEWEST_CANDIDATES = 5  # videos whose own rows are searched, for each source
_NO_VECTORS = np.empty((0, 0), np.float32)
_LARGEST_QUERY = (1024, 1024)


def read_picture(picture: Path | Image.Image) -> Image.Image:
    try:
        with Image.open(picture) if isinstance(picture, Path) else picture.copy() as image:
            image.thumbnail(_LARGEST_QUERY)
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise UsageError(
            f"{picture} cannot be read as an image ({error}). Give a JPEG, PNG or WebP."
        ) from error
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def as_evidence(shelf: Shelf, match: Match) -> Evidence:
    evidence = cite(match.kit, match.span, [match.frame], match.score, match.note)
    evidence.kind = "frames" if match.source == "captions" else match.source
    return shelf.entries[evidence.video].dated(evidence)


class Finder:
    """One query. A catalogue picks the likely videos, and only their own rows are read."""

    def __init__(self, shelf: Shelf, query: str | Image.Image, indexed_only: bool) -> None:
        self._shelf, self._query, self._indexed_only = shelf, query, indexed_only
        self._kits: dict[str, Kit] = {}
        self._vectors: dict[bool, Vectors] = {}

    def matches(self, sources: Sequence[Source], count: int, most_videos: int) -> list[Match]:
        """Best first, with up to `count` from each source of each video."""
        found: list[Match] = []
        for source in sources:
            for entry, span in self._candidates(source, max(most_videos, _FEWEST_CANDIDATES)):
                with self._shelf.skipping(entry.name), closing((kit := self._kit(entry)).view):
                    if source == "frames":
                        in_words = isinstance(self._query, str)
                        found += frame_matches(kit, self._vector(source), count, span, in_words=in_words)
                    elif isinstance(self._query, str):
                        found += passage_matches(kit, source, self._query, count, span)
        return fuse([match for match in found if match.kit.view.name in self._shelf.entries])

    def _kit(self, entry: Entry) -> Kit:
        if entry.name not in self._kits:
            self._kits[entry.name] = self._shelf.open(entry)
        return self._kits[entry.name]

    def _vector(self, source: Source) -> Vectors:
        kit, is_visual = self._shelf.common, source == "frames"
        if is_visual not in self._vectors:
            embedder = kit.models.embedder if is_visual else kit.models.text_embedder
            if isinstance(self._query, str):
                self._vectors[is_visual] = kit.meter.embed_texts(embedder, [self._query])[0]
            else:
                kit.meter.count(1)
                self._vectors[is_visual] = embedder.embed_images([self._query])[0]
        return self._vectors[is_visual]

    def _candidates(self, source: Source, count: int) -> list[tuple[Entry, Span]]:
        shelf, memory = self._shelf, self._shelf.engine.memory
        parts: list[tuple[Entry, Span]] = []
        members: dict[str, list[tuple[Entry, Span]]] = {}  # copies of a video are one member
        for entry in shelf:
            state: object
            if source == "captions":
                span, state = entry.span, memory.caption_count(entry.video_id)
            else:
                reached = shelf.indexed(entry, source) if self._indexed_only else entry.span
                if reached is None:
                    continue
                mark = shelf.mark(entry, source)
                is_unseen = entry.part and mark.until_s < reached[1]
                span, state = reached, (mark.found or is_unseen) and shelf.recipe(entry, source)
            if state and entry.part:
                parts.append((entry, span))
            elif state:
                members.setdefault(digest(entry.video_id, state, span)[:32], []).append((entry, span))
        chosen = list(members)
        if len(members) > 2 * count:
            chosen = self._best(
                source, chosen, lambda member: self._rows(source, member, *members[member][0]), count
            )
        return [*parts, *(each for member in chosen for each in members[member])]

    def _best(
        self, source: Source, members: list[str], rows_of: Callable[[str], Vectors], count: int
    ) -> list[str]:
        shelf, memory = self._shelf, self._shelf.engine.memory
        embedder = shelf.engine.models.embedder if source == "frames" else shelf.engine.models.text_embedder
        # A narrowed shelf has a catalogue of its own, so that the folder's stays whole.
        name = (os.path.realpath(shelf.root), source, embedder.id, shelf.is_narrowed)
        best = Catalogue.named(memory, *name).best(members, rows_of, self._vector(source), count)
        if source != "frames" and isinstance(self._query, str):
            best += best_by_words(memory, members, self._query, count)
        return list(dict.fromkeys(best))

    def _rows(self, source: Source, member: str, entry: Entry, span: Span) -> Vectors:
        kit = self._shelf.open(entry)
        with closing(kit.view):
            if source == "frames":
                return embedded_shots(kit, span)[1]
            lines = [line for passage in passages(kit, source, span) for line in passage.text.splitlines()]
        lines = list(dict.fromkeys(lines))
        keep_words(kit.memory, entry.video_id, member, "\n".join(lines))
        return kit.meter.embed_texts(kit.models.text_embedder, lines) if lines else _NO_VECTORS
