"""One ranking of the moments that match a query in frames, speech, on-screen text and captions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reelqa import spans
from reelqa.memory.vectors import nearest
from reelqa.models.protocols import Vectors
from reelqa.spans import Span
from reelqa.tools.kit import Kit
from reelqa.tools.passages import best_passages
from reelqa.tools.retrieval import embedded_shots, query_vectors
from reelqa.tools.searchable import Source, passages
from reelqa.video.view import Frame

# A cosine between a picture and words has no fixed scale, so the best frame counts as a fair passage.
_BEST_FRAME = 0.5
_WEAKEST_PASSAGE = 0.12
_DECAY = 0.25  # with rank, so that no source crowds out the others
# Some frame is always the best. If it is no more like the query than like these words, it counts for less.
_ANY_PICTURE, _BEST_VAGUE_FRAME, _VAGUE_DECAY = ("a photo", "a slide with text"), 0.2, 20.0
_SAME_MOMENT = 0.3  # intersection over union


@dataclass(frozen=True)
class Match:
    kit: Kit
    source: Source
    span: Span
    frame: Frame
    strength: float  # on its source's own scale
    note: str = ""
    is_vague: bool = False
    score: float = 0.0  # from 0 to 1, set by `fuse`


def frame_matches(kit: Kit, query: Vectors, count: int, within: Span, *, in_words: bool) -> list[Match]:
    found, vectors = embedded_shots(kit, within)
    best = nearest(vectors, query, count)
    plain = query_vectors(kit, _ANY_PICTURE) if in_words and best else None
    return [
        replace(
            _inside(kit, "frames", found[row].span, found[row].frame, cosine, "", within),
            is_vague=plain is not None and bool(cosine <= (plain @ vectors[row]).max() + 1e-6),
        )
        for row, cosine in best
    ]


def passage_matches(kit: Kit, source: Source, query: str, count: int, within: Span) -> list[Match]:
    return [
        _inside(kit, source, passage.span, passage.frame, score, passage.text, within)
        for passage, score in best_passages(kit, query, passages(kit, source, within), count)
        if score > 0
    ]


def fuse(matches: Sequence[Match]) -> list[Match]:
    """Best first. A moment that several sources found is listed once, and ranks higher."""
    ordered = sorted(matches, key=lambda match: (-match.strength, match.kit.view.name, match.span))
    best_frame = next((match for match in ordered if match.source == "frames"), None)
    if not (best_frame and best_frame.is_vague):  # else even a weak passage is the better lead
        ordered = [m for m in ordered if m.source == "frames" or m.strength >= _WEAKEST_PASSAGE]
    ranks: Counter[str] = Counter()
    scored = []
    for match in ordered:
        worth, decay = match.strength, _DECAY
        if best_frame and match.source == "frames":
            best, decay = (_BEST_VAGUE_FRAME, _VAGUE_DECAY) if best_frame.is_vague else (_BEST_FRAME, _DECAY)
            worth = best * max(0.0, match.strength) / max(1e-6, best_frame.strength)
        scored.append(replace(match, score=worth / (1 + decay * ranks[match.source])))
        ranks[match.source] += 1
    videos: dict[str, list[Match]] = {}
    # Words go first, so that a shared moment keeps them as its note.
    for match in sorted(scored, key=lambda match: (match.source == "frames", -match.score)):
        moments = videos.setdefault(match.kit.view.name, [])
        for row, kept in enumerate(moments):
            if kept.source != match.source and _is_same_moment(kept, match):
                moments[row] = replace(kept, score=1 - (1 - kept.score) * (1 - match.score))
                break
        else:
            moments.append(match)
    fused = [match for moments in videos.values() for match in moments]
    return sorted(fused, key=lambda match: (-match.score, -match.strength, match.kit.view.name, match.span))


def _is_same_moment(first: Match, second: Match) -> bool:
    shared = spans.length(spans.intersect([first.span], [second.span]))
    if {first.source, second.source} == {"captions", "frames"}:
        # A caption stands for one second of its shot, but a chapter's summary must not swallow the shot.
        return shared > spans.length([(first if first.source == "captions" else second).span]) / 2
    return shared > _SAME_MOMENT * spans.length([first.span, second.span])


def _inside(
    kit: Kit, source: Source, span: Span, frame: Frame | None, strength: float, note: str, within: Span
) -> Match:
    start, end = max(span[0], within[0]), min(span[1], within[1])
    if frame is None or not start <= frame.time_s <= end:
        index = kit.view.timeline.index_at((start + end) / 2)
        frame = Frame(index, kit.view.timeline.time_of(index))
    return Match(kit, source, (start, end), frame, strength, note)
