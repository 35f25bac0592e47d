"""Turn a prompt into the body of a chat-completions request, and adapt it to what a server accepts."""

import base64
import io
import json
import re
from collections.abc import Callable, Set
from typing import Any

from reelqa.models.protocols import Picture, Prompt

Body = dict[str, Any]

IMAGE_SIDE = 768
_JPEG_QUALITY = 85

# The parameters that a request can do without, and how servers speak of each when they reject it.
_OPTIONAL = {
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "temperature": r"temperature",
    "logprobs": r"log_?probs",
    "response_format": r"response_?format|(?:json|response)_schema|json mode|structured output",
    "tool_choice": r"tool.choice",
    "tools": r"\btools?\b|function.?(?:call|declaration)",
}
_DEPENDS_ON = {"top_logprobs": "logprobs", "tool_choice": "tools"}


def jpeg_url(picture: Picture) -> str:
    image = picture.load().convert("RGB")  # a copy: the caller's image is not shrunk
    image.thumbnail((IMAGE_SIDE, IMAGE_SIDE))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=_JPEG_QUALITY)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()


def request_body(prompt: Prompt, image_url: Callable[[Picture], str]) -> Body:
    """Everything but the model's name and the token cap."""
    body: Body = {"temperature": 0}
    parts = [part for part in prompt.parts if part != ""]  # some servers reject an empty text part
    # Several servers ignore `response_format` and `tools` without a word, so the prompt says it too.
    if prompt.choices:
        body |= {"logprobs": True, "top_logprobs": 20}
    elif prompt.schema is not None:
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "schema": prompt.schema},
        }
        parts.append(f"Reply with JSON only, satisfying this JSON Schema: {_compact(prompt.schema)}")
    elif prompt.functions:
        functions = [vars(function) for function in prompt.functions]
        body["tools"] = [{"type": "function", "function": function} for function in functions]
        body["tool_choice"] = "required"
        parts.append(
            "Call exactly one of these functions. If you have no tool calling, reply with JSON only, "
            f'as {{"name": ..., "arguments": {{...}}}}. Functions: {_compact(functions)}'
        )

    content: str | list[Body]
    if prompt.pictures:
        content = [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "image_url", "image_url": {"url": image_url(part)}}
            for part in parts
        ]
    else:
        content = "\n".join(map(str, parts))  # text-only servers may not take a list
    messages: list[Body] = [{"role": "system", "content": prompt.system}] if prompt.system else []
    for user, assistant in prompt.examples:
        messages += [{"role": "user", "content": user}, {"role": "assistant", "content": assistant}]
    return body | {"messages": [*messages, {"role": "user", "content": content}]}


def with_correction(body: Body, reply: str, problem: str) -> Body:
    """The same request, followed by the unusable reply and what was wrong with it."""
    correction = f"That reply cannot be used: {problem}. Reply again in the form asked for, and add nothing."
    turns = [{"role": "assistant", "content": reply}, {"role": "user", "content": correction}]
    return body | {"messages": body["messages"] + turns}


def adapted(body: Body, token_cap: int, rejected: Set[str]) -> Body:
    """The body with its token cap, and without the parameters that the server rejects."""
    # `max_tokens` goes first because Ollama silently ignores the newer name.
    cap_name = "max_completion_tokens" if "max_tokens" in rejected else "max_tokens"
    return {
        name: value
        for name, value in (body | {cap_name: token_cap}).items()
        if name not in rejected and _DEPENDS_ON.get(name) not in rejected
    }


def rejected_parameter(complaint: str, body: Body) -> str | None:
    """The optional parameter of this body that the server's complaint names first."""
    named = [
        (match.start(), name)
        for name, pattern in _OPTIONAL.items()
        if name in body and (match := re.search(pattern, complaint, re.IGNORECASE))
    ]
    return min(named)[1] if named else None


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
