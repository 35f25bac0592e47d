"""What made a run's answers, so that a run never continues under anything else."""

import copy
import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from reelqa.engine import Engine
from reelqa.errors import UsageError
from reelqa.evals.run_folder import RECORD, write_json
from reelqa.settings import Settings, is_about_spending

# URLs are left out with the keys, as one may hold a password. A model's id names its server.
_PRIVATE = ("api_key", "base_url", "home", "prompts")
_HARMLESS = ("cache_gb", "concurrency", "timeout_s", "device", "judge")  # recorded, but free to change
_CONDITIONS = ("dataset", "questions", "view", "agent_file", "settings")


def public_settings(settings: Settings) -> dict[str, Any]:
    values = settings.model_dump(mode="json")
    return {name: value for name, value in values.items() if not name.endswith(_PRIVATE)}


def agent_file_version(agent: str) -> str | None:
    source = Path(agent.rpartition(":")[0])
    return hashlib.sha256(source.read_bytes()).hexdigest()[:12] if source.suffix == ".py" else None


def changed_conditions(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return list(_changes({name: earlier[name] for name in _CONDITIONS}, now))


def require_same(folder: Path, earlier: Mapping[str, Any], now: Mapping[str, Any], engine: Engine) -> None:
    changes = changed_conditions(earlier, now)
    if not changes:  # only then, as asking a model for its id may download it
        prompts = engine.prompts.versions()
        current = {
            "models": {role: getattr(engine.models, role).id for role in earlier["models"]},
            "prompts": {name: prompts.get(name) for name in earlier["prompts"]},
        }
        changes = list(_changes(earlier, current))
    if changes:
        raise UsageError(
            f"{folder} holds a run made under other settings: {'; '.join(changes)}. "
            "Use the earlier ones to resume it, or give another --out."
        )


def _changes(earlier: Mapping[str, Any], now: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name in earlier:
        if name not in now or name in _HARMLESS or is_about_spending(name):
            continue
        if isinstance(earlier[name], dict):
            yield from _changes(earlier[name], now[name], f"{prefix}{name}.")
        elif earlier[name] != now[name]:
            yield f"{prefix}{name} was {earlier[name]} and is now {now[name]}"


def recording(engine: Engine, folder: Path, record: dict[str, Any]) -> Engine:
    """The engine, adding each model and prompt to run.json when an agent first uses it.

    Listing them all beforehand would download models that the agent never needs.
    """
    lock = threading.Lock()

    def note(section: str, name: str, version: Callable[[], str]) -> None:
        with lock:
            if name not in record[section]:
                record[section][name] = version()
                write_json(folder / RECORD, record)

    watched: Any = copy.copy(engine)
    models: dict[str, Any] = {
        role.name: _WatchedModel(getattr(engine.models, role.name), role.name, note)
        for role in fields(engine.models)
    }
    watched.models = replace(engine.models, **models)
    watched.prompts = _WatchedPrompts(engine.prompts, note)
    return watched  # type: ignore[no-any-return]


Note = Callable[[str, str, Callable[[], str]], None]


class _WatchedModel:
    def __init__(self, model: Any, role: str, note: Note) -> None:
        self._model, self._role, self._note = model, role, note

    @property
    def id(self) -> str:
        """Every call asks for this, to look in the cache."""
        self._note("models", self._role, lambda: self._model.id)
        return str(self._model.id)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)


class _WatchedPrompts:
    def __init__(self, book: Any, note: Note) -> None:
        self._book, self._note = book, note

    def build(self, name: str, /, *shown: Any, **variables: Any) -> Any:
        prompt = self._book.build(name, *shown, **variables)
        self._note("prompts", name, lambda: self._book.version(name))
        return prompt

    def version(self, name: str) -> str:
        self._note("prompts", name, lambda: self._book.version(name))
        return str(self._book.version(name))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._book, name)
