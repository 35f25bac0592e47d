"""The videos that one call is about, known from their headers and opened only when needed."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from reelqa import spans
from reelqa.answer import Evidence
from reelqa.engine import Engine
from reelqa.errors import UsageError, VideoError
from reelqa.memory.home import Mark, place_and_stamp
from reelqa.memory.results import digest
from reelqa.progress import Notice, Report
from reelqa.spans import Span
from reelqa.tools import Kit
from reelqa.tools.searchable import Source, frames_recipe, text_recipe
from reelqa.video.recording import Header, Period, Recording, read_header, recording_of
from reelqa.video.view import View


@dataclass(eq=False)
class Entry:
    name: str
    path: Path
    header: Header
    video_id: str = ""  # until the file has been hashed
    side_cars: str = ""  # changes when its subtitle files do
    part: Span | None = None  # where only some of it is asked about
    marks: dict[str, Mark] = field(default_factory=dict)

    @property
    def span(self) -> Span:
        return self.part or (0.0, self.header.duration_s)

    @property
    def needs_hearing(self) -> bool:
        return self.header.needs_hearing and not self.side_cars

    @cached_property
    def recording(self) -> Recording | None:
        return recording_of(self.path, self.header)

    def dated(self, evidence: Evidence) -> Evidence:
        return evidence.model_copy(
            update={"recorded_at": self.recording and self.recording.at(evidence.start_s)}
        )


class Shelf:
    """A file that cannot be read is reported and left out, unless no other remains."""

    def __init__(
        self,
        engine: Engine,
        root: Path,
        files: Mapping[str, Path],
        progress: Report | None = None,
        cancel: threading.Event | None = None,
    ) -> None:
        self.engine, self.root, self.entries = engine, root, dict[str, Entry]()
        # All videos share this kit's count of calls.
        self.common = engine.kit(View.of_captions("", [""]).blind(), progress, cancel)
        self.report, self.undated = self.common.report, list[Entry]()
        self.is_narrowed, self._is_one_file, self._warned = False, len(files) == 1, set[str]()
        self._subtitle_files: dict[Path, dict[str, list[Path]]] = {}
        for name, path in files.items():
            self.common.meter.check_cancelled()
            with self.skipping(name, is_last=self._is_one_file):
                self._add(name, path)
        if not self.entries:
            raise VideoError(f"There are no readable videos in {root}. Name a folder that holds some.")

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self.entries.values()))

    @contextmanager
    def skipping(self, name: str, *, is_last: bool | None = None) -> Iterator[None]:
        try:
            yield
        except VideoError as error:
            if list(self.entries) == [name] if is_last is None else is_last:
                raise
            self.entries.pop(name, None)
            self.report(Notice(f"Skipped: {error}"))

    def open(self, entry: Entry) -> Kit:
        """The whole video. This hashes and probes a new file."""
        view = self.engine.open(entry.path, entry.name)
        if entry.video_id != view.video_id:
            entry.video_id, entry.header = view.video_id, entry.header._replace(duration_s=view.extent[1])
            self.engine.memory.store.write(
                "INSERT OR IGNORE INTO headers VALUES (?, ?, ?, ?)", [(entry.video_id, *entry.header)]
            )
            entry.marks = self.engine.memory.marks(entry.video_id)
        if view.timeline.damage and entry.name not in self._warned:
            self._warned.add(entry.name)
            self.report(Notice(f"{view.name}: {view.timeline.damage}"))
        return replace(self.common, view=view, calls=[])

    def narrow(self, within: Span | None, period: Period | None) -> None:
        """Keep what lies within these seconds of each video, and in this period of recording time."""
        self.is_narrowed = bool(within or period)
        for entry in self if self.is_narrowed else ():
            with self.skipping(entry.name):
                if period and not entry.recording:
                    self.undated.append(self.entries.pop(entry.name))
                    continue
                part = self._part(entry, within, period, entry.header.duration_s or float("inf"))
                if part and part != entry.span and not entry.video_id:
                    self.open(entry)  # a header's length may be wrong or missing
                    part = self._part(entry, within, period, entry.header.duration_s)
                if part is None:
                    del self.entries[entry.name]
                elif part != entry.span:
                    entry.part = part
        if not self.entries and within and not period:
            raise UsageError(
                f"There is no video from {within[0]:g} s to {within[1]:g} s. Give an earlier time."
            )
        if not self.entries:
            undated = f" ({len(self.undated)} have no date in their name or metadata)" * bool(self.undated)
            raise UsageError(
                f"No video in {self.root} is known to be from that time{undated}. Widen --since and --until."
            )

    def recipe(self, entry: Entry, source: Source) -> str:
        """Names all that the source's index depends on."""
        if source == "speech":
            return f"speech {self.engine.models.transcriber.id if entry.needs_hearing else entry.side_cars}"
        return frames_recipe(self.common) if source == "frames" else text_recipe(self.common)

    def mark(self, entry: Entry, source: Source) -> Mark:
        # Naming a recipe may download its model, which a video with no marks does not call for.
        is_begun = any(recipe.startswith(source) for recipe in entry.marks)
        return entry.marks.get(self.recipe(entry, source), Mark()) if is_begun else Mark()

    def indexed(self, entry: Entry, source: Source) -> Span | None:
        """The part in question, as far as it is indexed."""
        return next(iter(spans.intersect([entry.span], [(0.0, self.mark(entry, source).until_s)])), None)

    @staticmethod
    def _part(entry: Entry, within: Span | None, period: Period | None, duration_s: float) -> Span | None:
        whole = (0.0, duration_s)
        part = period.part_of(entry.recording, duration_s) if period and entry.recording else whole
        return next(iter(spans.intersect([part] if part else [], [within or whole])), None)

    def _add(self, name: str, path: Path) -> None:
        place, stamp = place_and_stamp(path)
        known = self.engine.memory.store.read(
            "SELECT headers.* FROM files JOIN headers USING (video_id) WHERE path = ? AND stamp = ?",
            place,
            stamp,
        )
        header = Header(*known[0][1:]) if known else read_header(path)
        entry = Entry(name, path, header, known[0][0] if known else "", self._side_cars(path))
        if known:
            entry.marks = self.engine.memory.marks(entry.video_id)
        elif not self._is_one_file and stamp.rpartition("/")[0] in self._sizes_and_times:
            self.open(entry)  # probably a known file that moved, which no estimate should count
        self.entries[name] = entry

    @cached_property
    def _sizes_and_times(self) -> set[str]:
        return {row[0].rpartition("/")[0] for row in self.engine.memory.store.read("SELECT stamp FROM files")}

    def _side_cars(self, video: Path) -> str:
        if video.parent not in self._subtitle_files:
            by_stem = self._subtitle_files[video.parent] = {}
            with suppress(OSError):
                for file in sorted(os.scandir(video.parent), key=lambda file: file.name):
                    if file.name.lower().endswith((".srt", ".vtt")) and file.is_file():
                        parts = file.name.casefold().split(".")
                        for count in range(1, len(parts)):
                            by_stem.setdefault(".".join(parts[:count]), []).append(Path(file.path))
        files = self._subtitle_files[video.parent].get(video.stem.casefold())
        return digest([place_and_stamp(file)[1] for file in files])[:16] if files else ""


def name_among(files: Mapping[str, Path], video: str | None, root: Path) -> str:
    """One video: by its path in the folder, or by its file name with or without the extension."""
    if video is not None and video in files:
        return video
    wanted = video and video.replace("\\", "/").removeprefix("./")
    names: list[str] = []
    for fold in (str, str.casefold):
        names = names or [
            name
            for name, path in files.items()
            if wanted is None
            or fold(wanted) in map(fold, (name, name.removesuffix(path.suffix), path.name, path.stem))
        ]
    if len(names) != 1:
        problem = f"{len(names)} videos match" if names else "No video matches"
        known = ", ".join((names or list(files))[:5])
        raise UsageError(
            f"{problem}{f' {video!r}' if video else ''} in {root}. Name one by its path, such as: {known}"
        )
    return names[0]
