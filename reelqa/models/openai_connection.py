"""HTTP to an OpenAI-compatible server: one checked completion, or an error with its cause and fix."""

import re
import time
from collections.abc import Iterator
from typing import Any

import httpx2
import openai
from pydantic import ValidationError

from reelqa.errors import ModelError
from reelqa.models.openai_completion import Completion
from reelqa.models.openai_endpoint import KEY_SETTINGS, Endpoint
from reelqa.models.openai_requests import Body, adapted, rejected_parameter

RETRIES = 2
CONTEXT_FIX = (
    "Use fewer frames, or raise the server's context (OLLAMA_CONTEXT_LENGTH for Ollama, "
    "--max-model-len for vLLM, --ctx-size for llama.cpp)."
)
_URL_FIX = "Check that --base-url is the root of the API, which usually ends in /v1."
_FULL_CONTEXT = re.compile(
    r"context.(?:length|size|window)|max.model.len|maximum model length|(?:prompt|input) is too long"
    r"|input token count",
    re.IGNORECASE,
)
_IMAGES = re.compile(r"image|multi.?modal|mmproj|\bvision\b", re.IGNORECASE)
_MAY_NAME_A_PARAMETER = (400, 403, 422, 500, 501)  # OpenAI forbids logprobs; llama.cpp uses 500 for tools


class _Client(openai.OpenAI):
    """Sends the headers it is given, where the SDK would add some from OPENAI_* variables."""

    headers: dict[str, str]

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        json = "application/json"
        return {"Accept": json, "Content-Type": json, "User-Agent": self.user_agent, **self.headers}


class _DiscreetUrl(httpx2.URL):
    """httpx2 logs each request's URL, and a query may hold a key."""

    def __str__(self) -> str:
        return super().__str__().partition("?")[0]


def _hide_query(request: httpx2.Request) -> None:
    request.url = _DiscreetUrl(request.url)


class _TimedBody(httpx2.SyncByteStream):
    """Ends a reply that trickles in for ever, which a read timeout alone never would."""

    def __init__(self, stream: Any, timeout_s: float) -> None:
        self._stream = stream
        self._deadline = time.monotonic() + timeout_s

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            if time.monotonic() > self._deadline:
                raise httpx2.ReadTimeout("the reply did not end")
            yield chunk

    def close(self) -> None:
        self._stream.close()


class Connection:
    def __init__(self, endpoint: Endpoint, model: str, timeout_s: float) -> None:
        if endpoint.is_openai and not endpoint.key:
            raise ModelError(
                f"openai:{model} has no server and no key. For OpenAI's service set OPENAI_API_KEY; "
                "for another server pass --base-url."
            )
        self._endpoint, self._model, self._timeout_s = endpoint, model, timeout_s
        self._rejected: set[str] = set()
        self._client = _Client(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",  # the SDK would fill a missing key from OPENAI_API_KEY
            default_query=endpoint.query,
            max_retries=RETRIES,
            timeout=httpx2.Timeout(timeout_s, connect=min(timeout_s, 10)),
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=not endpoint.is_loopback,  # a proxy would carry frames off the machine
                event_hooks={"request": [_hide_query], "response": [self._time_body]},
            ),
        )
        self._client.headers = {}
        if endpoint.basic_auth:
            self._client.headers["Authorization"] = f"Basic {endpoint.basic_auth}"
        if endpoint.is_openai:
            account = {"Organization": self._client.organization, "Project": self._client.project}
            self._client.headers |= {f"OpenAI-{name}": value for name, value in account.items() if value}

    def complete(self, body: Body, token_cap: int) -> Completion:
        """Each pass of the loop sends one parameter fewer, so it ends."""
        rejected = set(self._rejected)
        for_this_prompt: set[str] = set()
        while True:
            sent = adapted(body | {"model": self._model}, token_cap, rejected | for_this_prompt)
            try:
                response = self._client.post("/chat/completions", body=sent, cast_to=httpx2.Response)
            except openai.APIStatusError as error:
                complaint = error.response.text
                if error.status_code not in _MAY_NAME_A_PARAMETER:
                    raise self._status_error(error.response) from None
                if _FULL_CONTEXT.search(complaint) and not for_this_prompt:
                    # vLLM counts the cap against the context; without one it uses what is left.
                    for_this_prompt = {"max_tokens", "max_completion_tokens"}
                elif name := rejected_parameter(complaint, sent):
                    rejected.add(name)
                else:
                    raise self._status_error(error.response) from None
            except openai.APITimeoutError:
                raise self._endpoint.error(
                    f"did not reply within {self._timeout_s:g} s, in {RETRIES + 1} tries",
                    "Check that it is not stuck, or lower --concurrency.",
                ) from None
            except openai.APIConnectionError as error:
                raise self._endpoint.error(
                    f"cannot be reached ({error.__cause__})", "Start it, or correct --base-url."
                ) from None
            else:
                completion = self._parse(response)
                self._rejected |= rejected  # only now is it proven that these were the trouble
                return completion

    def _time_body(self, response: httpx2.Response) -> None:
        response.stream = _TimedBody(response.stream, self._timeout_s)

    def _parse(self, response: httpx2.Response) -> Completion:
        try:
            return Completion.model_validate_json(response.content)
        except ValidationError as error:
            if response.text.lstrip().startswith("<"):
                raise self._endpoint.error("sent an HTML page, not a completion", _URL_FIX) from None
            what = "invalid JSON" if error.errors()[0]["type"] == "json_invalid" else "no completion"
            raise self._endpoint.error(f"sent {what}", f"{_URL_FIX} See its log.", response.text) from None

    def _status_error(self, response: httpx2.Response) -> ModelError:
        status, said = response.status_code, response.text
        if status < 400:
            cause, fix = "redirects elsewhere", "Redirects are not followed: give the final --base-url."
            said = response.headers.get("location", "")
        elif status in (401, 403):
            variable = "OPENAI_API_KEY or " * self._endpoint.is_openai + KEY_SETTINGS
            cause, fix = "denied access", f"Set {variable} to a key that may use {self._model}."
            said = ""  # such replies quote part of the key, which redaction would miss
        elif status in (404, 405):
            cause, fix = f"has no model {self._model} or no such path", f"Check the model's name. {_URL_FIX}"
        elif status == 429:
            cause, fix = "is limiting requests", "Lower --concurrency, check your quota, or try later."
            if wait := response.headers.get("retry-after"):
                cause += f" and asks to wait (Retry-After: {wait})"
        elif _FULL_CONTEXT.search(said):
            cause, fix = "has too small a context for the prompt", CONTEXT_FIX
        elif status == 413 or (status in _MAY_NAME_A_PARAMETER and _IMAGES.search(said)):
            cause = "does not take this many images, or a request this large"
            fix = "Name a vision model as --vlm, use fewer frames, or raise the server's image limit."
        elif status >= 500:
            cause, fix = f"failed {RETRIES + 1} times", "See its log, or try later."
        else:
            cause, fix = "rejected the request", f"Check that {self._model} is a chat model; see its log."
        return self._endpoint.error(f"{cause} (HTTP {status})", fix, said)
