"""Placing one described event on the timeline, from retrieval, verification and time words together."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from reelqa import spans
from reelqa.agents import wording
from reelqa.agents.answering import padded
from reelqa.agents.witness import profile
from reelqa.agents.witness.inquiry import Finding, across, budget_of
from reelqa.agents.witness.profile import Curve
from reelqa.spans import Span
from reelqa.tools import Kit, retrieve, verify_action
from reelqa.tools.indexing import frame_vectors, shots
from reelqa.tools.passages import stem
from reelqa.tools.retrieval import query_vectors
from reelqa.video.view import Frame, spread

_LONGEST_SCOPE_S = 200.0
_WINDOW_S = 90.0  # around the best moment of a longer video
_MOST_EMBEDDED = 96

_SIMILARITY_WEIGHT, _SIMILARITY_NOISE = 8.0, 0.003
_VERDICT_WEIGHT, _VERDICT_NOISE = 3.0, 0.3
# The gap in cosine between a scene that matches a text and scenes of something else.
_DISTINCT_GAP = 0.06
_DISTINCT_FRAME_GAP = 0.1  # the best of many single frames stands out more by chance
_CLEARLY_WORSE = 1.0  # in log-odds, than the best frame of a span
_CAPTION_WEIGHTS = {"question": 15.0, "options": 28.0, "words": 3.1, "change": 10.0, "typical": -5.7}


def window_for(kit: Kit, phrase: str, allowed: Span, part: str = "none") -> Span:
    """Where to search closely: all of a short video, or the surroundings of a long one's best moment."""
    if allowed[1] - allowed[0] <= _LONGEST_SCOPE_S:
        return allowed
    within = allowed if part == "none" else wording.part_span(part, allowed, 1 / 3)
    hits = retrieve(kit, phrase, budget_of(kit).probes // 2, within)
    if not hits:
        return within
    scores = np.array([hit.score for hit in hits]) / _DISTINCT_GAP * 2
    if _verifies(kit):
        scores += verify_action(kit, phrase, [hit.frame for hit in hits])
    return around(hits[int(scores.argmax())].frame.time_s, allowed)


def around(time_s: float, allowed: Span) -> Span:
    start = max(allowed[0], min(round(time_s - _WINDOW_S / 2), allowed[1] - _WINDOW_S))
    return start, min(allowed[1], start + _WINDOW_S)


def locate(
    kit: Kit, phrase: str, scope: Span, cue: str = "none", *, exact: bool = False, options: Sequence[str] = ()
) -> Finding | None:
    """`exact` is for when the span itself is the answer: every second is then compared, not every shot."""
    samples = kit.view.frames(within=scope)
    if not samples:
        return None
    settings, budget, times = kit.settings.witness, budget_of(kit), profile.grid(scope)
    similarity, verdicts = np.zeros_like(times), {}
    if not kit.has_pixels:
        clue = _caption_clue(kit, phrase, options, samples, scope) * settings.retrieval
    else:
        similarity = _similarity(kit, phrase, scope, samples, exact) if settings.retrieval else similarity
        clue = _SIMILARITY_WEIGHT * profile.standardised(similarity, _SIMILARITY_NOISE)
    if _verifies(kit):
        probes = across(kit, scope, budget.probes)
        verdicts = dict(zip(probes, verify_action(kit, phrase, probes), strict=True))
        odds = profile.curve([frame.time_s for frame in probes], list(verdicts.values()), scope)
        clue = clue + _VERDICT_WEIGHT * profile.standardised(odds, _VERDICT_NOISE)
    is_uncued_event = exact and cue == "none" and kit.has_pixels
    prior = 0.0 if is_uncued_event else profile.question_prior(cue, scope, kit.view.extent)
    span, overlap = profile.best_span(clue, scope, prior)

    scene = _distinct_scene(similarity, times, span, _DISTINCT_FRAME_GAP if exact else _DISTINCT_GAP)
    if scene and settings.refine_edges:
        span = _refined(kit, phrase, scene, scope, budget.edge_rounds if exact else 0)
    frames = _best_frames(kit, span, clue, times, verdicts)
    if not frames:  # the span fell in a hidden part of the view
        frames = [max(samples, key=lambda frame: float(np.interp(frame.time_s, times, clue)))]
        span = padded(kit, frames)
    if exact and _verifies(kit):
        verdicts |= dict(zip(frames, verify_action(kit, phrase, frames), strict=True))
    support = max((verdicts[frame] for frame in frames if frame in verdicts), default=None)
    floor = min(0.0, (support or 0.0) - _CLEARLY_WORSE)
    doubted = tuple(frame for frame in frames if verdicts.get(frame, 0.0) < floor)
    return Finding(span, tuple(frames), phrase, support, scene is not None, overlap, doubted)


def occurrences(kit: Kit, phrase: str, within: Span) -> list[Finding]:
    """Each separate stretch that shows the event, surest first. Only the best candidates are checked."""
    hits = retrieve(kit, phrase, 4 * budget_of(kit).probes, within)
    hits = [hit for hit in hits if hit.score > hits[0].score - _DISTINCT_GAP / 2]
    verdicts = verify_action(kit, phrase, [hit.frame for hit in hits])
    # A small model says yes to near misses too, so a verdict must also come close to the best one.
    passed = [
        (hit, odds) for hit, odds in zip(hits, verdicts, strict=True) if odds > max(0, max(verdicts) / 3)
    ]
    found = []
    for span in spans.merge(hit.span for hit, _ in passed):
        inside = {hit.frame: odds for hit, odds in passed if span[0] <= hit.frame.time_s < span[1]}
        found.append(Finding(span, tuple(sorted(inside)), phrase, max(inside.values())))
    return sorted(found, key=lambda finding: -(finding.support or 0))


def _verifies(kit: Kit) -> bool:
    # A small LLM's verdict on a caption is slow and adds nothing to matching its words.
    return kit.settings.witness.verification and (kit.has_pixels or not kit.viewer.local)


def _likeness(kit: Kit, phrase: str, frames: Sequence[Frame]) -> Curve:
    return np.asarray(frame_vectors(kit, frames) @ query_vectors(kit, [phrase])[0], np.float64)


def _similarity(kit: Kit, phrase: str, scope: Span, samples: list[Frame], exact: bool) -> Curve:
    inside = shots(kit, scope)
    if exact or not inside:
        frames = sorted({*spread(samples, _MOST_EMBEDDED), *(shot.frame for shot in inside)})
        return profile.curve([frame.time_s for frame in frames], _likeness(kit, phrase, frames), scope)
    rows = np.searchsorted([shot.span[0] for shot in inside[1:]], profile.grid(scope), side="right")
    return np.asarray(_likeness(kit, phrase, [shot.frame for shot in inside])[rows])


def _caption_clue(kit: Kit, question: str, options: Sequence[str], frames: list[Frame], scope: Span) -> Curve:
    """Evidence tends to lie where captions match the question, change, and differ from the usual scene."""
    vectors = frame_vectors(kit, frames)
    likeness = query_vectors(kit, [question, *sorted(options)]) @ vectors.T
    captions = [_stems(kit.view.caption(frame) or "") for frame in frames]
    has_word = np.array(
        [[word in caption for caption in captions] for word in ("", *sorted(_stems(question)))]
    )
    clues = {
        "question": likeness[0],
        "options": likeness[1:].mean(0) if options else 0,
        "words": (has_word * (1 - has_word.mean(1, keepdims=True))).sum(0),  # rare words count more
        "change": np.concatenate([[0], 1 - (vectors[1:] * vectors[:-1]).sum(1)]),
        "typical": vectors @ vectors.mean(0),
    }
    readings = sum(_CAPTION_WEIGHTS[name] * clue for name, clue in clues.items())
    return profile.curve([sum(padded(kit, [frame])) / 2 for frame in frames], readings, scope)


@lru_cache(maxsize=1024)
def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, wording.content_words(text)))


def _distinct_scene(similarity: Curve, times: Curve, span: Span, gap: float) -> Span | None:
    """The stretch around the span's best point, if it matches far better than the rest of the video."""
    peak = int(np.where((span[0] <= times) & (times <= span[1]), similarity, -np.inf).argmax())
    background = float(np.quantile(similarity, 0.2))
    if similarity[peak] - background < gap:
        return None
    outside = np.flatnonzero(similarity < (similarity[peak] + background) / 2)
    first = max(outside[outside < peak], default=-1) + 1
    last = min(outside[outside > peak], default=len(times)) - 1
    half_step = float(times[1] - times[0]) / 2
    return float(times[first]) - half_step, float(times[last]) + half_step


def _refined(kit: Kit, phrase: str, span: Span, scope: Span, rounds: int) -> Span:
    """Halve the second around each edge, by which side the frame in the middle resembles."""
    edges = list(span)
    for side, outward in enumerate((-0.5, 0.5)):
        inner, outer = span[side] - outward, span[side] + outward
        if not (rounds and scope[0] <= outer <= scope[1] and span[1] - span[0] >= 1):
            continue
        for _ in range(rounds):
            frames = [
                f for at in (inner, (inner + outer) / 2, outer) for f in kit.view.uniform(1, (at, at + 0.01))
            ]
            if len(frames) < 3:
                break
            near, middle, far = _likeness(kit, phrase, frames)
            inner, outer = (
                ((inner + outer) / 2, outer) if middle > (near + far) / 2 else (inner, (inner + outer) / 2)
            )
        edges[side] = (inner + outer) / 2
    return (edges[0], edges[1]) if edges[0] < edges[1] else span


def _best_frames(kit: Kit, span: Span, clue: Curve, times: Curve, seen: dict[Frame, float]) -> list[Frame]:
    """The best frame of each equal part of the span. One that the VLM has seen costs nothing more."""
    frames = kit.view.frames(within=span)
    parts = min(len(frames), budget_of(kit).closeups)
    return [
        max(
            frames[part * len(frames) // parts : (part + 1) * len(frames) // parts],
            key=lambda frame: (frame in seen, float(np.interp(frame.time_s, times, clue))),
        )
        for part in range(parts)
    ]
