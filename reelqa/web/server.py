"""Binding the app to an address."""

import re
import secrets
import socket
from pathlib import Path
from typing import Any

import uvicorn

from reelqa.chat.worker import Worker
from reelqa.errors import UsageError
from reelqa.library import Library
from reelqa.web.app import build_app
from reelqa.web.guard import LOOPBACK


def token_for(host: str, given: str | None) -> str | None:
    if given is None:
        return None if host in LOOPBACK else secrets.token_urlsafe(24)
    if not re.fullmatch(r"[\w-]{16,}", given, re.ASCII):
        raise UsageError(
            "The token is too weak or odd. Use 16 or more letters, digits, hyphens or underscores."
        )
    return given


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UsageError(
            f"reelqa cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another with --port or --host."
        ) from error
    # Connections inherit this. Without it each reply waits 40 ms for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(path: Path, settings: dict[str, Any], host: str, port: int, token: str | None) -> None:
    token, worker = token_for(host, token), Worker()
    app = build_app(Library(path, progress=worker.report, **settings), worker, token)
    with listen(host, port) as listener:
        name = socket.gethostname() if host in ("0.0.0.0", "::", "") else f"[{host}]" if ":" in host else host
        address = f"http://{name}:{listener.getsockname()[1]}/" + (f"?token={token}" if token else "")
        print(f"Open {address} (Ctrl-C stops the server)", flush=True)
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])
