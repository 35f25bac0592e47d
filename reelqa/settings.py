"""Settings. Arguments beat REELQA_* variables, which beat reelqa.toml."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from reelqa.errors import UsageError

ChatRole = Literal["vlm", "llm", "judge"]
Effort = Literal["low", "normal", "high"]
SERVED_IMAGE_TOKENS = 500  # a usual charge for a frame of 768 px
_Count = Annotated[int | None, Field(ge=0)]
_Money = Annotated[float | None, Field(ge=0, allow_inf_nan=False)]
_Url = Annotated[str | None, Field(repr=False)]  # it may hold a password
_ROLE_PREFIXES = ("", "vlm_", "llm_", "judge_")


@dataclass(frozen=True)
class Endpoint:
    model: str
    base_url: str | None = field(repr=False)
    api_key: str | None = field(repr=False)
    concurrency: int
    timeout_s: float
    context_tokens: int | None
    image_tokens: int


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class MorevqaSettings(_Section):
    parsing: bool = True
    grounding: bool = True
    reasoning: bool = True
    rewritten_question: bool = True
    grounded_reasoning: bool = True
    keep_share: float = Field(default=0.4, gt=0, le=1)
    shortlist: int = Field(default=6, ge=0)
    grammar: bool = True


class WitnessSettings(_Section):
    """Each switch turns one part off, for ablations."""

    policy: Literal["auto", "fixed", "llm"] = "auto"
    rotate_options: bool = True
    contrast: bool = True
    time_cues: bool = True
    retrieval: bool = True
    verification: bool = True
    refine_edges: bool = True
    count_with_detector: bool = True
    loop: bool = True


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="REELQA_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid", frozen=True
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("reelqa"))
    cache_gb: float = Field(5, gt=0)

    model: str = "hf:HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    vlm: str | None = None
    llm: str | None = None
    judge: str | None = None
    embedder: str = "hf:google/siglip2-base-patch16-224"
    text_embedder: str = "hf:sentence-transformers/all-MiniLM-L6-v2"
    detector: str = "hf:google/owlvit-base-patch32"
    transcriber: str = "hf:openai/whisper-base"
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    precision: Literal["auto", "float32"] = "auto"

    base_url: _Url = None
    api_key: SecretStr | None = None
    vlm_base_url: _Url = None
    vlm_api_key: SecretStr | None = None
    llm_base_url: _Url = None
    llm_api_key: SecretStr | None = None
    judge_base_url: _Url = None
    judge_api_key: SecretStr | None = None
    concurrency: int = Field(8, ge=1, le=256)
    timeout_s: float = Field(120, gt=0)

    max_calls: _Count = None
    max_tokens: _Count = None
    max_cost: _Money = None
    max_run_calls: _Count = None
    max_run_tokens: _Count = None
    max_run_cost: _Money = None
    # For a million tokens, in any one currency.
    input_price: _Money = None
    output_price: _Money = None
    vlm_input_price: _Money = None
    vlm_output_price: _Money = None
    llm_input_price: _Money = None
    llm_output_price: _Money = None
    judge_input_price: _Money = None
    judge_output_price: _Money = None
    image_tokens: int = Field(SERVED_IMAGE_TOKENS, ge=1)

    agent: str = "witness"
    effort: Effort = "normal"
    prompts: Path | None = None
    context_frames: int | None = Field(None, ge=1, le=1024)
    context_tokens: int | None = Field(None, ge=256)
    frame_share: float = Field(1.0, gt=0, le=1)
    morevqa: MorevqaSettings = MorevqaSettings()
    witness: WitnessSettings = WitnessSettings()

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, init_settings: Any, *_: Any, **__: Any) -> Any:
        return (init_settings,)  # `load_settings` merges the sources, as keys must stay with their URLs

    @model_validator(mode="after")
    def _prices_come_in_pairs(self) -> Self:
        for prefix in _ROLE_PREFIXES:
            names = f"{prefix}input_price", f"{prefix}output_price"
            if sum(getattr(self, name) is None for name in names) == 1:
                raise UsageError(f"Only one of {' and '.join(names)} is set. Give both; either may be 0.")
        return self

    def price(self, prefix: str = "") -> tuple[float, float] | None:
        price = getattr(self, f"{prefix}input_price"), getattr(self, f"{prefix}output_price")
        return None if None in price else price

    def endpoint(self, role: ChatRole) -> Endpoint:
        """A role with no model of its own borrows one: the judge from the LLM, the LLM from the VLM."""
        model, url, key = (getattr(self, role + part) for part in ("", "_base_url", "_api_key"))
        limits = self.concurrency, self.timeout_s, self.context_tokens, self.image_tokens
        shared = Endpoint(self.model, self.base_url, _reveal(self.api_key), *limits)
        if model is None and role == "judge":
            shared = self.endpoint("llm")
        elif model is None and role == "llm" and "model" not in self.model_fields_set:
            shared = self.endpoint("vlm")
        # A key goes only to the server that it was given beside.
        shared_key = shared.api_key if url in (None, shared.base_url) else None
        return Endpoint(model or shared.model, url or shared.base_url, _reveal(key) or shared_key, *limits)


def is_about_spending(name: str) -> bool:
    """Caps and prices can stop a question but never change an answer, so a run may resume under others."""
    return name.startswith("max_") or name.endswith("_price") or name == "image_tokens"


def _reveal(key: SecretStr | None) -> str | None:
    return key.get_secret_value() if key else None


def config_file() -> Path:
    # Never the working folder, where a downloaded file could name a server to send frames to.
    return platformdirs.user_config_path("reelqa") / "reelqa.toml"


def load_settings(config: Path | str | None = None, **given: Any) -> Settings:
    """Settings from arguments, variables and the config file. An argument of None counts as not given."""
    path = Path(config) if config else config_file()
    try:
        merged = tomllib.loads(path.read_text("utf-8-sig")) if config or path.exists() else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"The settings file {path} cannot be read: {error}. Fix it as TOML.") from error
    try:
        for layer in (
            EnvSettingsSource(Settings)(),
            {name: value for name, value in given.items() if value is not None},
        ):
            merged = _overlay(merged, layer)
        return Settings(**merged)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        name = ".".join(map(str, fault["loc"]))
        raise UsageError(f"Bad setting {name}: {reason}. See docs/settings.md.") from None
    except SettingsError as error:
        raise UsageError(f"Bad REELQA_ variable: {error}. See docs/settings.md.") from None


def _overlay(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    kept = dict(lower)
    if "model" in upper:  # it names both roles, so it also beats a weaker source's vlm or llm
        kept = {name: value for name, value in kept.items() if name not in ("vlm", "llm")}
    for prefix in _ROLE_PREFIXES:
        url = f"{prefix}base_url"
        # A key beside a URL, or beside a model with none (so OpenAI's), was given for that server.
        names_server = url in lower or (prefix.rstrip("_") or "model") in lower
        if url in upper and names_server and lower.get(url) != upper[url]:
            kept.pop(f"{prefix}api_key", None)
    for name, value in upper.items():
        is_section = isinstance(value, dict) and isinstance(kept.get(name), dict)
        kept[name] = {**kept[name], **value} if is_section else value
    return kept
