"""The public API: a video or a folder of videos, with its models and memory."""

import copy
import threading
import time
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from PIL.Image import Image

from reelqa.answer import Answer, Evidence
from reelqa.cluster import connect
from reelqa.engine import Engine, checked_question
from reelqa.errors import UsageError, VideoError
from reelqa.estimate import Estimate
from reelqa.folders import asking, indexer, runs
from reelqa.folders.finder import Finder, as_evidence, read_picture
from reelqa.folders.shelf import Shelf, name_among
from reelqa.progress import Notice, Report
from reelqa.questions import Question, read_questions
from reelqa.spans import Span
from reelqa.tools import Kit, transcribe
from reelqa.tools.searchable import Source
from reelqa.video.files import find_videos
from reelqa.video.recording import Period
from reelqa.video.view import Frame, View

When = date | str | None  # a date, a datetime, or either in ISO 8601


class Library:
    """Safe to call from threads. Keywords are those of `Engine`; or pass an `engine` to share its models."""

    def __init__(self, path: Path | str, *, engine: Engine | None = None, **settings: Any) -> None:
        self.path = Path(path).expanduser()
        if not self.path.exists():
            raise VideoError(f"{path} does not exist. Name a video file or a folder of videos.")
        self.engine = engine or Engine(**settings)

    def files(self) -> dict[str, Path]:
        """The videos as they are on disk now, by the names that evidence uses."""
        if not self.path.is_dir():
            return {self.path.name: self.path}
        return {path.relative_to(self.path).as_posix(): path for path in find_videos(self.path)}

    def view(self, video: str | None = None) -> View:
        """One video: by its path in the folder, or by its file name with or without the extension."""
        [(name, path)] = self._one(video).items()
        return self.engine.open(path, name)

    def kit(self, video: str | None = None) -> Kit:
        """For calling a tool on its own: `caption(kit, kit.view.uniform(4))`."""
        return self.engine.kit(self.view(video))

    def ask(
        self,
        question: str,
        options: Sequence[str] = (),
        *,
        agent: str | None = None,
        video: str | None = None,
        within: Span | None = None,
        since: When = None,
        until: When = None,
        indexed_only: bool = False,
        progress: Report | None = None,
        cancel: threading.Event | None = None,
    ) -> Answer:
        """In a folder, the videos that match best are tried in turn until one gives a grounded answer.

        `since` and `until` bound the recording time. `indexed_only` leaves out what is not indexed yet.
        """
        started = time.perf_counter()
        question, options = checked_question(question, options)
        period, shelf = Period.between(since, until), self._shelf(video, progress, cancel)
        shelf.narrow(within, period)
        answer = asking.ask(shelf, question, options, agent, indexed_only)
        answer.usage.seconds = round(time.perf_counter() - started, 2)
        return answer

    def describe(
        self,
        video: str | None = None,
        *,
        within: Span | None = None,
        progress: Report | None = None,
        cancel: threading.Event | None = None,
    ) -> Answer:
        """A paragraph about one video. The evidence lists its events in order."""
        name = self.view(video).name
        return self.ask(
            "Describe the video.",
            agent="describe",
            video=name,
            within=within,
            progress=progress,
            cancel=cancel,
        )

    def transcript(
        self,
        video: str | None = None,
        within: Span | None = None,
        *,
        progress: Report | None = None,
        cancel: threading.Event | None = None,
    ) -> list[Evidence]:
        """What is said in one video, a sentence an item, with the words as its `note`."""
        kit = self.engine.kit(self.view(video), progress, cancel)
        said = [(*passage.span, passage.text) for passage in transcribe(kit, within)]
        return [
            Evidence(video=kit.view.name, start_s=round(a, 2), end_s=round(b, 2), kind="speech", note=text)
            for a, b, text in said
        ]

    def frame(self, frame_index: int, *, video: str | None = None, max_side: int | None = None) -> Image:
        """One upright frame, by the index that evidence gives."""
        view = self.view(video)
        return view.image(Frame(frame_index, view.timeline.time_of(frame_index)), max_side)

    def search(
        self,
        query: str | Path | Image,
        k: int = 5,
        *,
        video: str | None = None,
        since: When = None,
        until: When = None,
        indexed_only: bool = False,
        progress: Report | None = None,
        cancel: threading.Event | None = None,
    ) -> list[Evidence]:
        """The moments that match best, best first. A `Path` names an image file; a `str` is always words."""
        wanted = checked_question(query)[0] if isinstance(query, str) else read_picture(query)
        if k < 1:
            raise UsageError(f"k is {k}. Ask for at least one moment.")
        period, shelf = Period.between(since, until), self._shelf(video, progress, cancel)
        shelf.narrow(None, period)
        sources: list[Source] = [*indexer.SOURCES] if isinstance(wanted, str) else ["frames"]
        indexer.prepare(shelf, sources, indexed_only)
        if isinstance(wanted, str):
            sources.append("captions")
        matches = Finder(shelf, wanted, indexed_only).matches(sources, k, k)
        if coverage := indexer.coverage(shelf, indexed_only):
            shelf.report(Notice(str(coverage)))
        return [as_evidence(shelf, match) for match in matches[:k]]

    def index(
        self,
        video: str | None = None,
        *,
        scheduler: str | None = None,
        progress: Report | None = None,
        cancel: threading.Event | None = None,
    ) -> dict[str, int]:
        """Index now what `ask` and `search` would index on demand. Returns each video's number of shots."""
        with connect(self.engine, scheduler) as cluster:
            shelf = self._shelf(video, progress, cancel)
            indexer.index(shelf, cluster=cluster)
        return {entry.name: shelf.mark(entry, "frames").found for entry in shelf}

    def run(
        self,
        questions: Path | str,
        out: Path | str,
        *,
        agent: str | None = None,
        scheduler: str | None = None,
    ) -> list[dict[str, Any]]:
        """Answer a questions file into a JSON Lines file, or resume doing so. Returns the rows, in order."""
        engine = copy.copy(self.engine)
        engine.settings = engine.settings.model_copy(update={"agent": agent} if agent else {})
        return runs.run(
            engine, self.path, self.files(), read_questions(Path(questions)), Path(out), scheduler
        )

    def estimate(self, question: str, options: Sequence[str] = ()) -> Estimate:
        """The calls, tokens, cost and time that `ask` is likely to take. No model is loaded or called."""
        question, options = checked_question(question, options)
        return runs.estimate_run(
            self.engine, self.path, self.files(), [Question("", question, None, options)], None
        )

    def estimate_run(self, questions: Path | str, out: Path | str | None = None) -> Estimate:
        """The same for `run`, less what `out` already holds."""
        asked = read_questions(Path(questions))
        return runs.estimate_run(self.engine, self.path, self.files(), asked, Path(out) if out else None)

    def _one(self, video: str | None) -> dict[str, Path]:
        files = self.files()
        name = name_among(files, video, self.path)
        return {name: files[name]}

    def _shelf(self, video: str | None, progress: Report | None, cancel: threading.Event | None) -> Shelf:
        files = self.files() if video is None else self._one(video)
        return Shelf(self.engine, self.path, files, progress, cancel)
