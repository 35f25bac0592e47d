"""An OpenAI-compatible server on loopback whose replies come from a function.

    with ScriptedServer(lambda request: "Yes" if request.images else "No") as server:
        model = OpenAIServer("any", base_url=server.url, api_key=None)

The script returns a string (the model's text) or a `Response`, as `completion` and `failure` build.
"""

import base64
import contextlib
import io
import json
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


@dataclass
class Request:
    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def parts(self):
        """Every message's texts and images, in order."""
        parts = []
        for message in self.body["messages"]:
            content = message["content"]
            for part in [{"text": content}] if isinstance(content, str) else content:
                if "text" in part:
                    parts.append(part["text"])
                else:
                    data = base64.b64decode(part["image_url"]["url"].partition(",")[2])
                    parts.append(Image.open(io.BytesIO(data)))
        return parts

    @property
    def text(self):
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self):
        return [part for part in self.parts if not isinstance(part, str)]


@dataclass
class Response:
    body: str | Iterable[str]  # an iterable is sent piece by piece
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(text=None, *, finish_reason="stop", top=None, call=None, refusal=None, usage=(10, 2)):
    """`top` maps first tokens to log probabilities, the sampled one first. `call` is (name, arguments)."""
    message = {"role": "assistant", "content": text, "refusal": refusal}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [{"id": "1", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": finish_reason, "logprobs": None}
    if top:
        tokens = [{"token": token, "logprob": logprob} for token, logprob in top.items()]
        choice["logprobs"] = {"content": [tokens[0] | {"top_logprobs": tokens}]}
    counts = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return Response(json.dumps({"object": "chat.completion", "choices": [choice], "usage": counts}))


def failure(status, message, headers=None):
    return Response(json.dumps({"error": {"message": message}}), status, headers or {})


def in_turn(*replies):
    """A script that gives these replies one after another, then the last one for ever."""
    waiting = list(replies)
    return lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.answer(Request(self.path, headers, body))
        with contextlib.suppress(ConnectionError):  # the client may have given up
            self.send_response(response.status)
            for name, value in ({"Content-Type": "application/json"} | response.headers).items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [response.body] if isinstance(response.body, str) else response.body:
                self.wfile.write(piece.encode())

    def log_message(self, *args):
        pass


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.most_in_flight = 0
        self.closing = threading.Event()  # a script hangs by waiting for this
        self._in_flight = 0
        self._lock = threading.Lock()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
        try:
            reply = self.script(request)
        finally:
            with self._lock:
                self._in_flight -= 1
        return reply if isinstance(reply, Response) else completion(reply)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()
