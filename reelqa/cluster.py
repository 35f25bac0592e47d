"""Per-video work on a Dask cluster. Workers hand their rows back, and only this process writes the store."""

import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from reelqa.engine import Engine
from reelqa.errors import Cancelled, ModelError, UsageError, import_extra
from reelqa.memory.transfer import Rows, merge, rows_of
from reelqa.memory.upkeep import drop
from reelqa.models.checkpoint import Runtime
from reelqa.models.registry import build_models
from reelqa.progress import Event, Notice
from reelqa.prompts import PromptBook
from reelqa.tools.caps import Tariff
from reelqa.video.view import View

T = TypeVar("T")

_CONNECT_S, _FIRST_WORKER_S, _POLL_S = 10, 60, 0.5
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_one_at_a_time = threading.Lock()


class Cluster:
    """Made by `connect`. Safe to call from threads."""

    def __init__(self, engine: Engine, client: Any) -> None:
        self._engine, self._client = engine, client
        # Twice the workers, so that each has its next video waiting.
        self.slots = 2 * len(client.nthreads())
        models = {role.name: getattr(engine.models, role.name) for role in fields(engine.models)}
        own = {
            role: model for role, model in models.items() if not type(model).__module__.startswith("reelqa.")
        }
        self._set_up = import_extra("cloudpickle", "dask").dumps((engine.settings, own))

    def run(
        self, work: Callable[..., T], views: Sequence[View], *arguments: Any, cancel: threading.Event
    ) -> T:
        """`work(engine, views, *arguments)` on a worker, which starts from what is stored here."""
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        store = self._engine.memory.store
        known = [rows_of(store, video_id) for video_id in {view.video_id for view in views}]
        sent = [replace(view, path=view.path and view.path.absolute()) for view in views]
        # As one value, or Dask would walk through every row in search of tasks.
        parcel = pickle.dumps((work, sent, arguments, known))
        future = self._client.submit(_on_worker, self._set_up, parcel, pure=False)
        while not cancel.is_set():
            try:
                with suppress(TimeoutError):
                    outcome, gained, notices = future.result(_POLL_S)
                    break
            except (KilledWorker, FutureCancelledError, OSError) as error:
                raise ModelError(
                    f"The cluster failed on {views[0].name}: {error}. Check the scheduler's and the workers' "
                    "logs, and run the command again: finished videos are kept."
                ) from error
        else:
            future.cancel()
            raise Cancelled("The work was cancelled.")
        for rows in gained:
            merge(store, rows)
        for notice in notices:
            self._engine.report(notice)
        result: T = outcome
        return result


@contextmanager
def connect(engine: Engine, scheduler: str | None) -> Iterator[Cluster | None]:
    """None without a scheduler. Opens no port."""
    if scheduler is None:
        yield None
        return
    if engine.run_allowance and engine.run_allowance.is_capped:
        raise UsageError(
            "A cluster's workers cannot share a cap for the whole run. Cap each question with --max-calls, "
            "--max-tokens or --max-cost, or drop --scheduler."
        )
    address = scheduler if "://" in scheduler else f"tcp://{scheduler}"
    try:
        parts = urlsplit(address)
        is_safe = parts.port and (
            parts.scheme == "tls" or (parts.scheme == "tcp" and parts.hostname in _LOOPBACK)
        )
    except ValueError:
        is_safe = False
    if not is_safe:
        raise UsageError(
            f"--scheduler {scheduler} is refused: tasks carry code and API keys. Use tls://HOST:PORT, or "
            "tcp://127.0.0.1:PORT for this machine or an SSH tunnel. See docs/libraries.md."
        )
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, TypeError, RuntimeError) as error:
        raise UsageError(
            f"No Dask scheduler answers at {address} ({error}). Start one, or drop --scheduler."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
        except TimeoutError:
            raise UsageError(f"The scheduler has no workers. Start one: dask worker {address}") from None
        yield Cluster(engine, client)


def _on_worker(set_up: bytes, parcel: bytes) -> tuple[Any, list[Rows], list[Notice]]:
    work, views, arguments, known = pickle.loads(parcel)
    video_ids, notices = {view.video_id for view in views}, list[Notice]()

    def report(event: Event) -> None:
        if isinstance(event, Notice):
            notices.append(event)

    with _one_at_a_time:
        engine, _ = _worker_engine(set_up)
        engine.report = report
        try:
            for rows in known:
                merge(engine.memory.store, rows)
            outcome = work(engine, views, *arguments)
            return outcome, [rows_of(engine.memory.store, video_id) for video_id in video_ids], notices
        finally:
            for view in views:
                view.close()
            drop(engine.memory, video_ids)


@lru_cache(maxsize=1)
def _worker_engine(set_up: bytes) -> tuple[Engine, object]:
    """The client's settings and models over a scratch memory, which lasts as long as the second value."""
    from distributed import get_worker

    settings, own_models = pickle.loads(set_up)
    scratch = tempfile.TemporaryDirectory(prefix="reelqa-", dir=get_worker().local_directory)
    engine = Engine(home=scratch.name, cache_gb=settings.cache_gb)
    engine.settings = settings.model_copy(update={"home": Path(scratch.name)})
    engine.prompts = PromptBook(settings.prompts)
    runtime = Runtime(engine.memory.results, settings.device, settings.precision)
    engine.models = replace(build_models(engine.settings, runtime), **own_models)
    engine.tariff = Tariff(engine.settings, engine.models)
    return engine, scratch
