"""The public API: a video or a folder of videos, with its models and memory."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from reelqa.agents.answering import cite
from reelqa.answer import Answer, Evidence
from reelqa.engine import Engine, checked_question, run_agent
from reelqa.errors import UsageError, VideoError
from reelqa.progress import Notice, Progress, Report
from reelqa.spans import Span
from reelqa.tools import Kit, retrieve, transcribe
from reelqa.tools.indexing import frame_vectors, shots
from reelqa.video.files import find_videos
from reelqa.video.view import Frame, View

if TYPE_CHECKING:
    from PIL.Image import Image

T = TypeVar("T")

_VIDEOS_TRIED = {"low": 1, "normal": 3, "high": 5}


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
        files = self.files()
        names = (
            [video] if video in files else [n for n in files if video in (None, Path(n).name, Path(n).stem)]
        )
        if len(names) != 1 or names[0] is None:
            problem = f"{len(names)} videos match" if names else "No video matches"
            known = ", ".join(map(str, (names or list(files))[:5]))
            wanted = f" {video!r}" if video else ""
            raise UsageError(f"{problem}{wanted} in {self.path}. Name one by its path, such as: {known}")
        return self.engine.open(files[names[0]], names[0])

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
        progress: Report | None = None,
        cancel: threading.Event | None = None,
    ) -> Answer:
        """In a folder, the videos that match best are tried in turn until one gives a grounded answer."""
        started = time.perf_counter()
        question, options = checked_question(question, options)
        kits = self._kits(video, progress, cancel)
        if within is not None:
            kits = [replace(kit, view=view) for kit in kits if (view := kit.view.only([within])).regions]
            if not kits:
                raise UsageError(
                    f"There is no video from {within[0]:g} s to {within[1]:g} s. Give an earlier time."
                )
        if len(kits) > 1:
            ranked = self._each(kits, lambda kit: (retrieve(kit, question, 1)[0].score, kit))
            kits = [kit for _, kit in sorted(ranked, key=lambda pair: -pair[0])]
        answers = []
        for kit in kits[: _VIDEOS_TRIED[self.engine.settings.effort]]:
            answers.append(run_agent(kit, question, options, agent))
            if answers[-1].grounded:
                break
        usage = answers[-1].usage.model_copy(update={"seconds": round(time.perf_counter() - started, 2)})
        trace = [step for answer in answers for step in answer.trace]
        best = answers[-1 if answers[-1].grounded else 0].model_copy(update={"usage": usage, "trace": trace})
        return best.citing(kit.view for kit in kits)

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

    def frame(self, frame_index: int, *, video: str | None = None, max_side: int | None = None) -> "Image":
        """One upright frame, by the index that evidence gives."""
        view = self.view(video)
        return view.image(Frame(frame_index, view.timeline.time_of(frame_index)), max_side)

    def search(
        self,
        query: str,
        k: int = 5,
        *,
        video: str | None = None,
        progress: Report | None = None,
        cancel: threading.Event | None = None,
    ) -> list[Evidence]:
        """The moments that match best, best first."""
        query, _ = checked_question(query)
        if k < 1:
            raise UsageError(f"k is {k}. Ask for at least one moment.")

        def moments(kit: Kit) -> list[Evidence]:
            return [cite(kit, hit.span, [hit.frame], hit.score) for hit in retrieve(kit, query, k)]

        groups = self._each(self._kits(video, progress, cancel), moments)
        found = [moment for group in groups for moment in group]
        return sorted(found, key=lambda moment: -moment.score)[:k]

    def index(
        self,
        video: str | None = None,
        *,
        progress: Report | None = None,
        cancel: threading.Event | None = None,
    ) -> dict[str, int]:
        """Index now what `ask` and `search` would index on demand. Returns each video's number of shots."""

        def build(kit: Kit) -> tuple[str, int]:
            return kit.view.name, len(frame_vectors(kit, [shot.frame for shot in shots(kit)]))

        return dict(self._each(self._kits(video, progress, cancel), build))

    def _kits(
        self, video: str | None = None, progress: Report | None = None, cancel: threading.Event | None = None
    ) -> list[Kit]:
        """A kit for each readable video, all on one count of calls."""
        report = progress or self.engine.report
        views = []
        if video is not None or not self.path.is_dir():
            views.append(self.view(video))
        else:
            for name, path in self.files().items():
                try:
                    views.append(self.engine.open(path, name))
                except VideoError as error:
                    report(Notice(f"Skipped: {error}"))
        if not views:
            raise VideoError(f"There are no readable videos in {self.path}. Name a folder that holds some.")
        for view in views:
            if view.timeline.damage:
                report(Notice(f"{view.name}: {view.timeline.damage}"))
        first = self.engine.kit(views[0], progress, cancel)
        return [replace(first, view=view, calls=[]) for view in views]

    def _each(self, kits: list[Kit], work: Callable[[Kit], T]) -> list[T]:
        """Work through videos. One that fails is reported and the rest go on."""
        results, report = [], kits[0].report
        total_s, done_s = sum(kit.view.timeline.duration_s for kit in kits), 0.0
        for kit in kits:
            if len(kits) > 1:
                report(Progress("All videos", done_s, total_s, "seconds"))
            try:
                results.append(work(kit))
            except VideoError as error:
                if not results and kit is kits[-1]:
                    raise
                report(Notice(f"Skipped: {error}"))
            finally:
                kit.view.close()
            done_s += kit.view.timeline.duration_s
        report(Progress("All videos", total_s, total_s, "seconds"))
        return results
