"""Cited frames as pictures."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace

from PIL import ImageDraw
from PIL.Image import Image

from reelqa.answer import Box
from reelqa.video.view import Frame, View


def read_stills(
    view: View, frame_indices: Iterable[int], max_side: int | None
) -> Iterator[tuple[int, Image]]:
    """In the video's order, on a decoder of their own, so that threads can share the view."""
    own = replace(view)
    for index in sorted(set(frame_indices)):
        yield index, own.image(Frame(index, view.timeline.time_of(index)), max_side)


def jpeg(image: Image) -> bytes:
    data = io.BytesIO()
    image.save(data, "JPEG", quality=85)
    return data.getvalue()


def with_boxes(image: Image, boxes: Iterable[Box]) -> Image:
    marked = image.copy()
    pen, line = ImageDraw.Draw(marked), max(2, image.height // 240)
    for box in boxes:
        left, top, right, bottom = (edge * side for edge, side in zip(box.xyxy, image.size * 2, strict=True))
        pen.rectangle((left, top, right, bottom), outline="gold", width=line)
        corner = (left + 2 * line, top + line)
        pen.text(corner, box.label, "gold", font_size=7 * line, stroke_width=1, stroke_fill="black")
    return marked
