"""From sound to timed words. Only parts with a voice reach the transcriber, and every cut is in a pause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reelqa import spans
from reelqa.models.protocols import LONGEST_CLIP_S, SAMPLE_RATE, VOICE_STEP_S, Sound, Word
from reelqa.progress import Notice
from reelqa.spans import Span
from reelqa.tools.kit import Kit

SEAM_S = 5  # how far the edge of a stretch may move to find a pause

_SURE_VOICE, _FADING_VOICE = 0.5, 0.25
_SHORTEST_VOICE_S = 0.25  # on its own: the onset of a note can pass for a voice
_MARGIN_S = 0.25
_PAUSE_STEPS = 5
_SHORTEST_RETRY_S = 3
_BATCH = 6
_MOST_GAIN = 30


@dataclass(frozen=True)
class _Recording:
    """Spans in it count from its own start."""

    sound: Sound
    chances: NDArray[np.float32]

    def voice(self) -> list[Span]:
        edges = np.flatnonzero(np.diff(self.chances > _FADING_VOICE, prepend=False, append=False)).tolist()
        padded = [
            (first * VOICE_STEP_S - _MARGIN_S, after * VOICE_STEP_S + _MARGIN_S)
            for first, after in zip(edges[::2], edges[1::2], strict=True)
            if self.chances[first:after].max() > _SURE_VOICE
        ]
        kept = [(a, b) for a, b in spans.merge(padded) if b - a >= _SHORTEST_VOICE_S + 2 * _MARGIN_S]
        return spans.intersect(kept, [(0.0, len(self.sound) / SAMPLE_RATE)])

    def pause(self, start_s: float, end_s: float) -> float:
        """The moment least like speech. In unbroken speech, loudness decides."""
        first, size = int(start_s / VOICE_STEP_S), round(VOICE_STEP_S * SAMPLE_RATE)
        after = min(int(end_s / VOICE_STEP_S), len(self.sound) // size)
        if after - first < _PAUSE_STEPS:
            return (start_s + end_s) / 2
        loudness = self.sound[first * size : after * size].reshape(-1, size).std(1)
        speech = self.chances[first:after] + loudness / (loudness.max() + 1e-9)
        quietest = int(np.convolve(speech, np.ones(_PAUSE_STEPS), "valid").argmin())
        return (first + quietest + _PAUSE_STEPS / 2) * VOICE_STEP_S

    def join(self, pieces: Sequence[Span]) -> Sound:
        return np.concatenate([self.sound[int(a * SAMPLE_RATE) : int(b * SAMPLE_RATE)] for a, b in pieces])


def hear(kit: Kit, stretch: Span) -> list[Word]:
    start_s, end_s = (_seam(kit, edge_s) for edge_s in stretch)
    recording = _record(kit, start_s, end_s)
    words = _transcribed(kit, recording, list(_clips(recording, recording.voice(), LONGEST_CLIP_S)))
    return [
        Word(round(start_s + word.start_s, 3), round(start_s + word.end_s, 3), word.text) for word in words
    ]


def _seam(kit: Kit, edge_s: float) -> float:
    """Both neighbours find the same pause, because both listen to the same few seconds."""
    start, end = next(region for region in kit.view.regions if region[0] <= edge_s <= region[1])
    if edge_s in (start, end):
        return edge_s
    start, end = max(start, edge_s - SEAM_S), min(end, edge_s + SEAM_S)
    return start + _record(kit, start, end).pause(0, end - start)


def _record(kit: Kit, start_s: float, end_s: float) -> _Recording:
    from reelqa.video.sound import read_sound

    assert kit.view.path
    blocks = read_sound(kit.view.path, kit.view.timeline, start_s, end_s, SAMPLE_RATE, "mono")
    sound = np.nan_to_num(np.concatenate([np.zeros(0, np.float32), *(block[0] for block in blocks)]))
    peak = float(np.abs(sound).max(initial=0))
    if not peak:
        return _Recording(sound[:0], sound[:0])
    sound *= min(_MOST_GAIN, 1 / peak)  # the detector misses faint voices
    kit.meter.count(1)
    return _Recording(sound, kit.models.transcriber.voice_chances(sound))


def _clips(recording: _Recording, voice: Sequence[Span], longest_s: float) -> Iterator[list[Span]]:
    """Pieces of voice packed together, since the model takes as long over a short clip as over a full one."""
    clip: list[Span] = []
    for start, end in voice:
        while (room_s := longest_s - spans.length(clip)) < end - start:
            if room_s > longest_s / 2:
                cut = recording.pause(start + room_s / 2, start + room_s)
                clip.append((start, cut))
                start = cut
            yield clip
            clip = []
        clip.append((start, end))
    if clip:
        yield clip


def _transcribed(kit: Kit, recording: _Recording, clips: list[list[Span]]) -> Iterator[Word]:
    for first in range(0, len(clips), _BATCH):
        batch = clips[first : first + _BATCH]
        kit.meter.count(len(batch))
        heard = kit.models.transcriber.transcribe([recording.join(clip) for clip in batch])
        for clip, words in zip(batch, heard, strict=True):
            if words is not None:
                yield from (_placed(word, clip) for word in words)
            elif (length_s := spans.length(clip)) > _SHORTEST_RETRY_S:
                yield from _transcribed(kit, recording, list(_clips(recording, clip, 0.6 * length_s)))
            else:
                kit.report(Notice(f"{length_s:.1f} s of voice in {kit.view.name} could not be made out."))


def _placed(word: Word, clip: Sequence[Span]) -> Word:
    """The word at its time in the recording, in the piece that holds most of it."""
    options, offset_s = [], 0.0
    for start, end in clip:
        shift_s = start - offset_s
        options.append((max(start, word.start_s + shift_s), min(end, word.end_s + shift_s)))
        offset_s += end - start
    return Word(*max(options, key=lambda option: option[1] - option[0]), word.text)
