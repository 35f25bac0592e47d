"""Arithmetic on spans of seconds."""

from collections.abc import Iterable

Span = tuple[float, float]


def merge(spans: Iterable[Span]) -> list[Span]:
    """Sorted, with touching spans joined and empty ones dropped."""
    merged: list[Span] = []
    for start, end in sorted(span for span in spans if span[1] > span[0]):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def intersect(first: Iterable[Span], second: Iterable[Span]) -> list[Span]:
    others = list(second)
    return merge((max(a, c), min(b, d)) for a, b in first for c, d in others)


def subtract(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    edges = [float("-inf"), *(edge for hole in merge(holes) for edge in hole), float("inf")]
    return intersect(spans, zip(edges[::2], edges[1::2], strict=True))


def length(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in merge(spans))


def clock(time_s: float, decimals: int = 0) -> str:
    """75.3 as 01:15, with hours only where there are any."""
    scale = 10**decimals
    whole, fraction = divmod(round(time_s * scale) if decimals else int(time_s), scale)
    hours, rest = divmod(whole, 3600)
    text = f"{rest // 60:02}:{rest % 60:02}" + (f".{fraction:0{decimals}}" if decimals else "")
    return f"{hours}:{text}" if hours else text
