"""A sentence about each chapter, written when it is first needed and kept as a caption of its whole span."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reelqa import spans
from reelqa.memory.results import digest
from reelqa.progress import Progress
from reelqa.tools.captioning import caption
from reelqa.tools.chapters import Chapter, most_typical
from reelqa.tools.indexing import is_long
from reelqa.tools.kit import Kit, indices
from reelqa.tools.speech import has_subtitles, transcribe
from reelqa.video.view import spread

SAID = "Said: "
_EXCERPT_S = 30  # one clip for Whisper, so that hearing a chapter costs the same however long it is
_MOST_SENTENCES = 16
_BATCH = 6
_KEY_FRAME = " key frame "  # ends a summary's source, before that frame's index


def summarise(kit: Kit, chapters: Sequence[Chapter]) -> list[str]:
    """One line a chapter. After a local model's line, a second may quote what is said."""
    if not (kit.has_pixels and is_long(kit.view)):
        return [" ".join(text.split()) for text in caption(kit, [chapter.frame for chapter in chapters])]
    texts: list[str] = []
    for first in range(0, len(chapters), _BATCH):
        kit.report(Progress(f"Summarising {kit.view.name}", first, len(chapters), "chapters"))
        texts += _written(kit, chapters[first : first + _BATCH])
    kit.report(Progress(f"Summarising {kit.view.name}", len(chapters), len(chapters), "chapters"))
    kit.record("summarise", texts, frames=[indices(chapter.frames) for chapter in chapters])
    return texts


def key_frame_index(source: str) -> int:
    return int(source.rpartition(_KEY_FRAME)[2])


def _written(kit: Kit, chapters: Sequence[Chapter]) -> Iterator[str]:
    view, is_local = kit.view, kit.viewer.local
    said = {chapter: _said(kit, chapter) for chapter in chapters}
    sources = {chapter: _source(kit, chapter, said[chapter]) for chapter in chapters}
    texts = {c: text for c in chapters for *_, text in kit.memory.notes(view.video_id, "caption", sources[c])}
    missing = [chapter for chapter in chapters if chapter not in texts]
    kit.meter.count(0, len(texts))
    kit.meter.see([kit.picture(frame) for chapter in chapters for frame in chapter.frames])
    # A small model garbles what it reads, so it gets the pictures alone and the words are quoted.
    prompts = [
        kit.prompts.build(
            "chapter",
            [kit.picture(frame) for frame in chapter.frames],
            said=[] if is_local else [_quoted(line) for line in spread(said[chapter], _MOST_SENTENCES)],
        )
        for chapter in missing
    ]
    for chapter, reply in zip(missing, kit.look(prompts), strict=True):
        texts[chapter] = " ".join(reply.text.split())
        if is_local and (lines := said[chapter]):
            typical = lines[most_typical(kit.meter.embed_texts(kit.models.text_embedder, lines))]
            texts[chapter] += f"\n{SAID}{_quoted(typical)}"
        if view.shuffle_seed is None:  # else it tells of other times than its span, and no search may find it
            kit.memory.keep_notes(
                view.video_id, "caption", sources[chapter], [(*chapter.span, texts[chapter])]
            )
    return map(texts.__getitem__, chapters)


def _source(kit: Kit, chapter: Chapter, said: Sequence[str]) -> str:
    """Names all that a summary is written from, so that a view never gets one made of what it hides."""
    shown = [kit.view.source_index(frame) for frame in chapter.frames]
    material = digest(chapter.span, shown, said, kit.viewer.local and said and kit.models.text_embedder.id)
    writer = f"{kit.models.vlm.id} {kit.prompts.version('chapter')}"
    return f"{writer} {material[:16]}{_KEY_FRAME}{chapter.frame.index}"


def _said(kit: Kit, chapter: Chapter) -> list[str]:
    start, end = chapter.span
    if not has_subtitles(kit):
        start = max(start, min(chapter.frame.time_s - _EXCERPT_S / 2, end - _EXCERPT_S))
        kit = replace(kit, view=kit.view.only(spans.intersect([chapter.span], [(start, start + _EXCERPT_S)])))
    return [passage.text for passage in transcribe(kit, (start, end)) if passage.span[0] >= start]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
