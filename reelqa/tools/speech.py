"""What is said in a video: from its subtitles if it has any, else from its sound."""

import math
import re
from collections.abc import Iterable, Iterator

from reelqa.errors import DataError
from reelqa.memory.home import NoteRow
from reelqa.progress import Notice
from reelqa.spans import Span
from reelqa.tools.kit import Kit
from reelqa.tools.listening import SEAM_S, hear
from reelqa.tools.passages import Passage
from reelqa.tools.stretches import Job, stretch_notes

_RECIPE = "voice-2"
_JOB = Job("speech", "Transcribing", stretch_s=300, reach_s=SEAM_S)
_FULL_STOP = re.compile(
    r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bMrs)[.!?\u3002\uff01\uff1f\u061f\u0964][\"'\u201d)]*$"
)
# Whisper sometimes leaves out every full stop of a clip, but keeps the capitals.
_OPENING = re.compile(
    r" (?:The|An?|This|That|These|Those|My|Our|Your|His|Her|Their|He|She|It|We|You|They|There|But|So)\b"
)
_PAUSE_S = 1.5
_FEWEST_WORDS, _LONGEST_SENTENCE_S = 4, 15


def transcribe(kit: Kit, within: Span | None = None) -> list[Passage]:
    """The sentences that overlap `within`, in order."""
    view = kit.view
    notes = _subtitles(kit) if _is_audible(kit) else []
    if notes is None and view.timeline.has_audio:
        notes = stretch_notes(
            kit,
            _JOB,
            f"{kit.models.transcriber.id} {_RECIPE}",
            within,
            lambda stretch: _sentences((word.start_s, word.end_s, word.text) for word in hear(kit, stretch)),
        )
    start, end = within or view.extent
    passages = [Passage((a, b), text) for a, b, text in notes or [] if a < end and start < b]
    kit.record("transcribe", {"passages": len(passages)}, within=[start, end])
    return passages


def has_subtitles(kit: Kit) -> bool:
    """Whether there is a side-car file or a text track. Reads no more than the video's header."""
    from reelqa.video.subtitles import find_side_car, has_text_track

    path = kit.view.path
    return path is not None and _is_audible(kit) and bool(find_side_car(path) or has_text_track(path))


def has_speech_source(kit: Kit) -> bool:
    return (_is_audible(kit) and kit.view.timeline.has_audio) or has_subtitles(kit)


def _is_audible(kit: Kit) -> bool:
    # Even one sentence can tell the true order of events, so a shuffled view is silent.
    view = kit.view
    return kit.has_pixels and view.path is not None and bool(view.regions) and view.shuffle_seed is None


def _subtitles(kit: Kit) -> list[NoteRow] | None:
    """None if the video has none. A cue that reaches outside the view is left out whole."""
    view = kit.view
    cues = _side_car_cues(kit) or _track_cues(kit)
    if not cues:
        return None
    clipped = [(max(0.0, start), min(end, view.timeline.duration_s), text) for start, end, text in cues]
    return [
        sentence
        for first, last in view.regions
        for sentence in _sentences((a, b, f" {text}") for a, b, text in clipped if first <= a < b <= last)
    ]


def _side_car_cues(kit: Kit) -> list[NoteRow]:
    """Read afresh each time, so that they are never stale."""
    from reelqa.video.subtitles import find_side_car, read_side_car

    side_car = kit.view.path and find_side_car(kit.view.path)
    try:
        return read_side_car(side_car) if side_car else []
    except DataError as error:
        kit.report(Notice(f"{error} Going on without it."))
        return []


def _track_cues(kit: Kit) -> list[NoteRow]:
    """Kept, because finding them means reading the whole file."""
    from reelqa.video.subtitles import read_text_track

    view, memory = kit.view, kit.memory
    assert view.path
    if not memory.notes(view.video_id, "subtitles-done", "track"):
        cues = read_text_track(view.path, view.timeline, kit.meter.check_cancelled)
        with memory.store.transaction():
            memory.keep_notes(view.video_id, "subtitles", "track", cues)
            memory.keep_notes(view.video_id, "subtitles-done", "track", [(0, view.timeline.duration_s, "")])
    return memory.notes(view.video_id, "subtitles", "track")


def _sentences(pieces: Iterable[NoteRow]) -> Iterator[NoteRow]:
    """Words or cues, joined up to a full stop, a pause or a length that is still easy to cite."""
    start, end, text = 0.0, -math.inf, ""
    for piece_start, piece_end, piece in pieces:
        is_inside_word = piece[:1].isascii() and piece[:1].isalnum()
        is_new = _OPENING.match(piece) and text[-1:].isalnum() and len(text.split()) >= _FEWEST_WORDS
        is_over = is_new or _FULL_STOP.search(text) or piece_end - start > _LONGEST_SENTENCE_S
        if not text or (not is_inside_word and (is_over or piece_start - end > _PAUSE_S)):
            if text.strip():
                yield start, end, text.strip()
            start, end, text = piece_start, piece_end, ""
        end, text = max(end, piece_end), text + piece
    if text.strip():
        yield start, end, text.strip()
