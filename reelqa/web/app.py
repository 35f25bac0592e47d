"""The HTTP API and the page."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException as RoutingError

from reelqa.chat import Chats, ChatSummary, Turn
from reelqa.chat.worker import Worker
from reelqa.errors import ReelqaError
from reelqa.library import Library
from reelqa.web.guard import Guard, refusal
from reelqa.web.jobs import respond, status_of
from reelqa.web.media import media_routes

MAX_BODY_BYTES = 256 * 1024


class Scope(BaseModel):
    model_config = ConfigDict(extra="forbid")

    video: str | None = None


class Question(Scope):
    question: str
    options: list[str] = []


class Limits(BaseModel):
    since: str | None = None
    until: str | None = None
    indexed_only: bool = False


class Ask(Question, Limits):
    pass


class Search(Scope, Limits):
    query: str
    k: int = Field(12, ge=1, le=100)


def build_app(library: Library, worker: Worker, token: str | None = None) -> FastAPI:
    """Give the library `worker.report` as its progress callback, and the page shows models loading."""
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(title="reelqa", docs_url=None, redoc_url=None, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(Guard, token=token)
    app.include_router(media_routes(library), prefix="/api")
    chats = Chats(library)

    @app.exception_handler(ReelqaError)
    def failed(_: Request, error: ReelqaError) -> Response:
        return refusal(status_of(error), str(error))

    @app.exception_handler(RoutingError)
    def refused(_: Request, error: RoutingError) -> Response:
        return refusal(error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    def malformed(_: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return refusal(400, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}. See docs/web.md.")

    @app.post("/api/ask")
    async def ask(body: Ask, request: Request) -> Response:
        return await respond(
            request, worker, lambda tell, stop: library.ask(**body.model_dump(), progress=tell, cancel=stop)
        )

    @app.post("/api/search")
    async def search(body: Search, request: Request) -> Response:
        return await respond(
            request,
            worker,
            lambda tell, stop: library.search(**body.model_dump(), progress=tell, cancel=stop),
        )

    @app.post("/api/index")
    async def index(body: Scope, request: Request) -> Response:
        return await respond(
            request, worker, lambda tell, stop: library.index(body.video, progress=tell, cancel=stop)
        )

    @app.get("/api/chats")
    def list_chats() -> list[ChatSummary]:
        return chats.summaries()

    @app.get("/api/chats/{chat}")
    def turns(chat: str) -> list[Turn]:
        return chats.turns(chat)

    @app.post("/api/chats/{chat}")
    async def say(chat: str, body: Question, request: Request) -> Response:
        def work(tell: Any, stop: Any) -> Turn:
            return chats.ask(chat, body.question, body.options, video=body.video, progress=tell, cancel=stop)

        return await respond(request, worker, work)

    @app.delete("/api/chats/{chat}", status_code=204)
    def delete(chat: str) -> None:
        chats.delete(chat)

    @app.get("/api/chats/{chat}/report")
    def report(chat: str, at: str) -> Response:
        for turn in chats.turns(chat):
            if turn.model_dump(mode="json", include={"at"})["at"] == at:
                page = turn.answer.citing(chats.views(turn).values()).to_html()
                return HTMLResponse(
                    page, headers={"Content-Disposition": 'attachment; filename="answer.html"'}
                )
        raise HTTPException(404, "There is no such turn. Give the `at` of one of this chat's turns.")

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app
