"""Routes that show videos. A name is looked up in the library's list, never joined to a path."""

import mimetypes
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import FileResponse, Response

from reelqa.errors import UsageError
from reelqa.folders.indexer import SOURCES
from reelqa.folders.shelf import Shelf
from reelqa.library import Library
from reelqa.progress import silent
from reelqa.report.stills import jpeg, read_stills
from reelqa.video.clip import cut_clip
from reelqa.video.view import View

LONGEST_CLIP_S = 120

Seconds = Annotated[float, Query(ge=0, allow_inf_nan=False)]


def media_routes(library: Library) -> APIRouter:
    routes = APIRouter()
    listed: dict[str, Path] = {}  # spares each thumbnail a walk through the folder

    def refresh() -> dict[str, Path]:
        nonlocal listed
        listed = library.files()
        return listed

    def view_of(name: str, video_id: str | None = None) -> View:
        path = listed.get(name) or refresh().get(name)
        if path is None:
            raise HTTPException(404, "There is no such video. GET /api/videos lists them.")
        view = library.engine.open(path, name)
        if video_id not in (None, view.video_id):
            raise HTTPException(410, f"{name} has changed since that answer. Ask the question again.")
        return view

    @routes.get("/videos")
    def videos() -> dict[str, Any]:
        names = [name.encode(errors="replace").decode() for name in refresh()]
        return {"title": library.path.resolve().name.encode(errors="replace").decode(), "videos": names}

    @routes.get("/video")
    def facts(video: str) -> dict[str, Any]:
        view = view_of(video)
        timeline = view.timeline
        return {
            "video": video,
            "id": view.video_id,
            **{name: getattr(timeline, name) for name in ("duration_s", "frame_count", "width", "height")},
            "indexed": _is_indexed(library, view),
        }

    @routes.get("/file")
    def file(video: str) -> Response:
        path = view_of(video).path
        assert path
        kind = mimetypes.guess_type(path.name)[0] or ""
        return FileResponse(
            path, media_type=kind if kind.startswith("video/") else "application/octet-stream"
        )

    @routes.get("/frame")
    def frame(
        video: str,
        index: int | None = None,
        time_s: Seconds = 0,
        max_side: Annotated[int, Query(ge=16, le=4096)] = 1280,
        id: str | None = None,
    ) -> Response:
        view = view_of(video, id)
        [(_, image)] = read_stills(
            view, [view.timeline.index_at(time_s) if index is None else index], max_side
        )
        headers = {"Cache-Control": "private, max-age=3600"} if id else {}
        return Response(jpeg(image), media_type="image/jpeg", headers=headers)

    @routes.get("/clip")
    def clip(video: str, start_s: Seconds, end_s: Seconds, id: str | None = None) -> Response:
        if end_s - start_s > LONGEST_CLIP_S:
            raise UsageError(f"A clip is at most {LONGEST_CLIP_S} s long. Give a shorter span.")
        view = view_of(video, id)
        assert view.path
        with tempfile.TemporaryDirectory() as folder:
            cut_clip(view.path, view.timeline, start_s, end_s, Path(folder, "clip.mp4"))
            return Response(Path(folder, "clip.mp4").read_bytes(), media_type="video/mp4")

    return routes


def _is_indexed(library: Library, view: View) -> bool:
    assert view.path
    shelf = Shelf(library.engine, library.path, {view.name: view.path}, silent)
    [entry] = shelf
    return all(shelf.indexed(entry, source) == entry.span for source in SOURCES)
