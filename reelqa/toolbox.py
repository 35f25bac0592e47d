"""The library as tools for other agents. Each docstring is what the calling model reads."""

import threading
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from reelqa.answer import Answer
from reelqa.errors import UsageError
from reelqa.library import Library
from reelqa.progress import Event, Notice, Report
from reelqa.report.stills import jpeg, read_stills
from reelqa.spans import Span, clock

TOOL_NAMES = ("list_videos", "ask", "search", "describe", "transcript", "frames")
MOST_FRAMES = 16

Video = Annotated[str | None, Field(description="A name from list_videos. Not needed if there is only one.")]
Start = Annotated[float | None, Field(ge=0, description="Use only the video from this second on.")]
End = Annotated[float | None, Field(ge=0, description="Use only the video up to this second.")]
Since = Annotated[
    str | None, Field(description="Use only what was recorded from this ISO 8601 date or time on.")
]
Until = Annotated[str | None, Field(description="Use only what was recorded up to this date or time.")]
IndexedOnly = Annotated[bool, Field(description="Use only what is indexed so far, instead of waiting.")]


@dataclass(frozen=True)
class Still:
    caption: str
    jpeg: bytes


@dataclass(frozen=True)
class Toolbox:
    library: Library
    progress: Report | None = None
    cancel: threading.Event | None = None

    def list_videos(self) -> dict[str, Any]:
        """List the videos that the other tools can use."""
        return {"videos": list(self.library.files())}

    def ask(
        self,
        question: Annotated[str, Field(description="A question that stands alone.")],
        options: Annotated[
            list[str] | None, Field(description="For multiple choice: 2 to 26 options.")
        ] = None,
        video: Annotated[
            str | None, Field(description="A name from list_videos. Default: all videos.")
        ] = None,
        start_s: Start = None,
        end_s: End = None,
        since: Since = None,
        until: Until = None,
        indexed_only: IndexedOnly = False,
    ) -> dict[str, Any]:
        """Answer a question about the videos, with evidence: spans in seconds and frame indices.

        If `grounded` is false the answer is a guess. To check one, pass its frame_indices to `frames`.
        """
        within = _span(start_s, end_s)
        return _brief(
            self.library.ask(
                question,
                options or (),
                video=video,
                within=within,
                since=since,
                until=until,
                indexed_only=indexed_only,
                progress=self.progress,
                cancel=self.cancel,
            )
        )

    def search(
        self,
        query: Annotated[
            str, Field(description="What is shown, said or written, such as 'a dog on a sofa'.")
        ],
        k: Annotated[int, Field(ge=1, le=100, description="How many moments.")] = 5,
        video: Annotated[
            str | None, Field(description="A name from list_videos. Default: all videos.")
        ] = None,
        since: Since = None,
        until: Until = None,
        indexed_only: IndexedOnly = False,
    ) -> dict[str, Any]:
        """Find the moments that best match a description, in pictures, speech or on-screen text.

        The best may still not show it. `notices` says what was left out.
        """
        notices: list[str] = []

        def report(event: Event) -> None:
            if isinstance(event, Notice):
                notices.append(event.message)
            (self.progress or self.library.engine.report)(event)

        moments = self.library.search(
            query,
            k,
            video=video,
            since=since,
            until=until,
            indexed_only=indexed_only,
            progress=report,
            cancel=self.cancel,
        )
        return {"moments": [moment.model_dump(mode="json") for moment in moments], "notices": notices}

    def describe(self, video: Video = None, start_s: Start = None, end_s: End = None) -> dict[str, Any]:
        """Describe one video in a paragraph. The evidence lists its events in order, with their times."""
        within = _span(start_s, end_s)
        return _brief(self.library.describe(video, within=within, progress=self.progress, cancel=self.cancel))

    def transcript(self, video: Video = None, start_s: Start = None, end_s: End = None) -> dict[str, Any]:
        """What is said in one video, sentence by sentence, from its subtitles or its sound."""
        said = self.library.transcript(
            video, _span(start_s, end_s), progress=self.progress, cancel=self.cancel
        )
        return {"sentences": [{"start_s": s.start_s, "end_s": s.end_s, "text": s.note} for s in said]}

    def frames(
        self,
        video: Video = None,
        frame_indices: Annotated[list[int] | None, Field(description="As evidence gives them.")] = None,
        times_s: Annotated[list[float] | None, Field(description="Seconds from the start.")] = None,
        max_side: Annotated[int, Field(ge=32, le=2048, description="The longer side, in pixels.")] = 768,
    ) -> list[Still]:
        """Look at up to 16 frames of one video, by index or by time. With neither, 8 spread over it."""
        view = self.library.view(video)
        timeline = view.timeline
        if not all(0 <= time_s <= timeline.duration_s for time_s in times_s or ()):
            raise UsageError(f"A time is outside {view.name}. Use 0 to {timeline.duration_s:g} seconds.")
        wanted = [*(frame_indices or ()), *map(timeline.index_at, times_s or ())]
        if len(wanted) > MOST_FRAMES:
            raise UsageError(f"That is {len(wanted)} frames. Ask for at most {MOST_FRAMES} at once.")
        return [
            Still(f"{view.name}, frame {index}, {clock(timeline.time_of(index), 1)}", jpeg(image))
            for index, image in read_stills(view, wanted or [f.index for f in view.uniform(8)], max_side)
        ]


def _span(start_s: float | None, end_s: float | None) -> Span | None:
    if start_s is None and end_s is None:
        return None
    span = (start_s or 0.0, float("inf") if end_s is None else end_s)
    if span[0] >= span[1]:
        raise UsageError("The span is empty. Give an end_s later than start_s.")
    return span


def _brief(answer: Answer) -> dict[str, Any]:
    return answer.model_dump(mode="json", exclude={"trace"})  # it would fill the caller's context
