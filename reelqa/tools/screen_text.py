"""Text in the picture: slides, signs and screen recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, pairwise

from PIL import Image, ImageOps

from reelqa.memory.home import NoteRow
from reelqa.progress import Progress
from reelqa.spans import Span
from reelqa.tools.kit import Kit, indices
from reelqa.tools.passages import Passage
from reelqa.tools.stretches import Job, stretch_notes
from reelqa.tools.text_changes import WHOLE, Area, Watcher, glance
from reelqa.video.view import Frame

Lines = list[tuple[Area, str]]

_RECIPE = "lines-1"
_JOB = Job("text", "Reading text in", stretch_s=120)
_SMALLEST_SIDE, _LARGEST_SIDE = 960, 1920
_MARGIN = 16  # pixels: the detector misses letters at the very edge


def read_text(kit: Kit, frames: Sequence[Frame]) -> list[str]:
    """For each frame, its text from top to bottom, one row a line."""
    texts = list(_frame_texts(kit, frames)) if kit.has_pixels else [""] * len(frames)
    kit.record("read_text", texts, frames=indices(frames))
    return texts


def screen_text(kit: Kit, within: Span | None = None) -> list[Passage]:
    """A passage for each span in which the picture's text stays the same, in order."""
    view = kit.view
    passages: list[Passage] = []
    if kit.has_pixels:
        notes = stretch_notes(kit, _JOB, _source(kit), within, lambda stretch: _follow(kit, stretch))
        for start, end, text in notes:
            if passages and (passages[-1].text, passages[-1].span[1]) == (text, start):
                passages[-1] = replace(passages[-1], span=(passages[-1].span[0], end))
            else:
                frame = view.frames(1.0, (start, min(end, start + 1)))[0]
                passages.append(Passage((start, end), text, frame))
    kit.record("screen_text", {"passages": len(passages)}, within=list(within or view.extent))
    return passages


def _source(kit: Kit) -> str:
    return f"{kit.models.text_reader.id} {_RECIPE}"


def _frame_texts(kit: Kit, frames: Sequence[Frame]) -> Iterator[str]:
    view, source = kit.view, _source(kit)
    known = {time_s: text for time_s, _, text in kit.memory.notes(view.video_id, "frame-text", source)}
    for number, frame in enumerate(frames):
        time_s = view.timeline.time_of(view.source_index(frame))
        if time_s in known:
            kit.meter.count(0, 1)
        else:
            known[time_s] = _as_text(_read(kit, view.image(frame, _LARGEST_SIDE), WHOLE))
            kit.memory.keep_notes(view.video_id, "frame-text", source, [(time_s, time_s, known[time_s])])
        kit.report(Progress(f"{_JOB.verb} {view.name}", number + 1, len(frames), "frames"))
        yield known[time_s]


def _follow(kit: Kit, stretch: Span) -> Iterator[NoteRow]:
    readings = [next(same) for _, same in groupby(_readings(kit, stretch), lambda reading: reading[1])]
    ends = [*(time_s for time_s, _ in readings[1:]), stretch[1]]
    return ((start, end, text) for (start, text), end in zip(readings, ends, strict=True) if text)


def _readings(kit: Kit, stretch: Span) -> Iterator[tuple[float, str]]:
    """The whole picture's text each time that a part of it is read again."""
    frames, watcher = kit.view.frames(1.0, stretch), Watcher()
    images = (kit.view.image(frame, _LARGEST_SIDE) for frame in frames)
    views = pairwise(chain(((image, glance(image)) for image in images), [None]))
    lines: Lines = []
    for number, (current, upcoming) in enumerate(views):
        assert current
        kit.meter.check_cancelled()
        (image, now), time_s = current, frames[number].time_s
        # Screen recorders write no frames while nothing moves.
        is_followed = upcoming and frames[number + 1].time_s - time_s < 1.5
        if area := watcher.area_to_read(time_s, now, upcoming[1] if upcoming and is_followed else now):
            lines = _reread(kit, image, area, lines)
            yield time_s if number else stretch[0], _as_text(lines)


def _reread(kit: Kit, image: Image.Image, area: Area, lines: Lines) -> Lines:
    """The area grows until it cuts through no known line."""
    while touched := [box for box, _ in lines if box.touches(area)]:
        lines = [line for line in lines if line[0] not in touched]
        for box in touched:
            area = area.union(box)
    return lines + _read(kit, image, area)


def _read(kit: Kit, image: Image.Image, area: Area) -> Lines:
    if max(image.size) < _SMALLEST_SIDE:
        image = ImageOps.contain(image, (_SMALLEST_SIDE, _SMALLEST_SIDE))
    width, height = image.size
    left, top = max(0, int(area.left * width) - _MARGIN), max(0, int(area.top * height) - _MARGIN)
    right, bottom = int(area.right * width) + _MARGIN, int(area.bottom * height) + _MARGIN
    kit.meter.count(1)
    lines = []
    for line in kit.models.text_reader.read(image.crop((left, top, min(width, right), min(height, bottom)))):
        x0, y0, x1, y1 = line.xyxy
        box = Area((left + x0) / width, (top + y0) / height, (left + x1) / width, (top + y1) / height)
        x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        # The margin may hold a sliver of a neighbouring line.
        if area.touches(Area(x, y, x, y)) and any(character.isalnum() for character in line.text):
            lines.append((box, line.text))
    return lines


def _as_text(lines: Lines) -> str:
    rows: list[Lines] = []
    for box, text in sorted(lines, key=lambda line: line[0].top):
        if not rows or (box.top + box.bottom) / 2 > rows[-1][0][0].bottom:
            rows.append([])
        rows[-1].append((box, text))
    return "\n".join(" ".join(text for _, text in sorted(row, key=lambda line: line[0].left)) for row in rows)
