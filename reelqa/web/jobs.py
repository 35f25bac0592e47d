"""A request that needs the models waits its turn, can stream its stages, and is cancelled by hanging up."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict
from typing import Any

from pydantic_core import to_jsonable_python
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from reelqa import errors
from reelqa.answer import Step
from reelqa.chat.worker import Work, Worker
from reelqa.progress import Event, Progress, Report
from reelqa.web.guard import refusal

MOST_WAITING = 32
NDJSON = "application/x-ndjson"
_HANG_UP_CHECK_S = 0.2
_STATUSES = {errors.UsageError: 400, errors.VideoError: 422, errors.BudgetError: 422, errors.ModelError: 502}

Line = dict[str, Any]


def status_of(error: BaseException) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


async def respond(request: Request, worker: Worker, work: Work[Any]) -> Response:
    if worker.load >= MOST_WAITING:
        return refusal(429, f"{MOST_WAITING} requests are already waiting. Try again when some are done.")
    lines = _lines(request, worker, work)
    if NDJSON in request.headers.get("accept", ""):
        return StreamingResponse(_encoded(lines), media_type=NDJSON)
    async with aclosing(lines):
        async for line in lines:
            if line["event"] == "result":
                return JSONResponse(line["result"])
            if line["event"] == "error":
                return refusal(line["status"], line["error"])
    return Response(status_code=499)  # nobody is left to read it


async def _encoded(lines: AsyncGenerator[Line]) -> AsyncGenerator[str]:
    async with aclosing(lines):
        async for line in lines:
            yield json.dumps(line) + "\n"


async def _lines(request: Request, worker: Worker, work: Work[Any]) -> AsyncGenerator[Line]:
    loop, outbox = asyncio.get_running_loop(), asyncio.Queue[Line]()

    def post(line: Line) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(outbox.put_nowait, line)

    def run(progress: Report, cancel: threading.Event) -> None:
        post({"event": "started"})
        try:
            post({"event": "result", "result": to_jsonable_python(work(progress, cancel))})
        except errors.ReelqaError as error:
            post({"event": "error", "status": status_of(error), "error": str(error)})
        except Exception:
            if not cancel.is_set():  # a question stopped as the server exits cannot save its checkpoint
                logging.getLogger(__name__).exception("A request failed")
            post({"event": "error", "status": 500, "error": "reelqa failed. Its terminal shows why."})

    line: Line = {"event": "queued", "ahead": worker.load}
    job = worker.submit(run, lambda event: post(_line(event)))
    try:
        yield line
        while line["event"] not in ("result", "error") and not await request.is_disconnected():
            try:
                line = await asyncio.wait_for(outbox.get(), _HANG_UP_CHECK_S)
            except TimeoutError:
                continue
            yield line
    finally:
        job.cancel()


def _line(event: Event) -> Line:
    if isinstance(event, Step):
        return {"event": "stage", "stage": event.stage, "summary": event.summary}
    return {"event": "progress" if isinstance(event, Progress) else "notice", **asdict(event)}
