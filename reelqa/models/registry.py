"""From settings to model objects. Nothing is loaded or downloaded here."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from reelqa.errors import UsageError
from reelqa.models.checkpoint import Runtime
from reelqa.models.huggingface import HubChat, HubDetector, HubEmbedder, HubTranscriber
from reelqa.models.onnx import RapidReader
from reelqa.models.openai_server import OpenAIServer
from reelqa.models.openclip import OpenClipEmbedder
from reelqa.models.protocols import ChatModel, Detector, Embedder, TextReader, Transcriber
from reelqa.settings import ChatRole, Endpoint, Settings

T = TypeVar("T")


def _server(name: str, to: Endpoint, _: Runtime) -> ChatModel:
    if to.base_url is None and os.environ.get("OPENAI_BASE_URL"):
        raise UsageError(
            f"OPENAI_BASE_URL is set, so it is unclear which server openai:{name} means. "
            "Name it with --base-url."
        )
    return OpenAIServer(
        name,
        base_url=to.base_url,
        api_key=to.api_key,
        concurrency=to.concurrency,
        timeout_s=to.timeout_s,
        context_tokens=to.context_tokens,
        image_tokens=to.image_tokens,
    )


CHAT_BACK_ENDS: dict[str, Callable[[str, Endpoint, Runtime], ChatModel]] = {
    "hf": lambda name, _, runtime: HubChat(name, runtime),
    "openai": _server,
}
EMBEDDERS: dict[str, Callable[[str, Runtime], Embedder]] = {"hf": HubEmbedder, "openclip": OpenClipEmbedder}
DETECTORS: dict[str, Callable[[str, Runtime], Detector]] = {"hf": HubDetector}
TRANSCRIBERS: dict[str, Callable[[str, Runtime], Transcriber]] = {"hf": HubTranscriber}


@dataclass(frozen=True)
class Models:
    vlm: ChatModel
    llm: ChatModel
    judge: ChatModel
    embedder: Embedder
    text_embedder: Embedder
    detector: Detector
    transcriber: Transcriber
    text_reader: TextReader


def build_models(settings: Settings, runtime: Runtime) -> Models:
    built: dict[Endpoint, ChatModel] = {}

    def chat(role: ChatRole) -> ChatModel:
        endpoint = settings.endpoint(role)
        if endpoint not in built:
            make, name = _back_end(CHAT_BACK_ENDS, endpoint.model, role)
            built[endpoint] = make(name, endpoint, runtime)
        return built[endpoint]

    def local(back_ends: dict[str, Callable[[str, Runtime], T]], role: str) -> T:
        make, name = _back_end(back_ends, getattr(settings, role), role)
        return make(name, runtime)

    return Models(
        chat("vlm"),
        chat("llm"),
        chat("judge"),
        local(EMBEDDERS, "embedder"),
        local(EMBEDDERS, "text_embedder"),
        local(DETECTORS, "detector"),
        local(TRANSCRIBERS, "transcriber"),
        RapidReader(runtime),
    )


def _back_end(back_ends: dict[str, T], value: str, role: str) -> tuple[T, str]:
    kind, _, name = value.strip().partition(":")
    if kind.lower() not in back_ends or not name:
        forms = " or ".join(f"{kind}:NAME" for kind in back_ends)
        raise UsageError(f"Unknown model {value!r} for the {role}. Write it as {forms}.")
    return back_ends[kind.lower()], name
