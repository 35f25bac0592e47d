"""One thread that runs questions in turn, so that a front end stays free to cancel them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from reelqa.progress import Event, Report, silent

T = TypeVar("T")
Work = Callable[[Report, threading.Event], T]


@dataclass(frozen=True)
class Job(Generic[T]):
    future: Future[T]
    stop: threading.Event

    def cancel(self) -> None:
        """A waiting job never starts, and a running one ends at its next model call."""
        self.stop.set()
        self.future.cancel()


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "reelqa-worker")
        self._listener: Report = silent
        self._unfinished: set[threading.Event] = set()

    @property
    def load(self) -> int:
        return len(self._unfinished)

    def report(self, event: Event) -> None:
        """The engine's callback: news of models loading goes to whoever is being served."""
        self._listener(event)

    def submit(self, work: Work[T], listener: Report) -> Job[T]:
        stop = threading.Event()

        def tell(event: Event) -> None:
            if not stop.is_set():
                listener(event)

        def run() -> T:
            self._listener = tell
            try:
                return work(tell, stop)
            finally:
                self._listener = silent
                self._unfinished.discard(stop)

        self._unfinished.add(stop)
        future = self._thread.submit(run)
        future.add_done_callback(lambda _: self._unfinished.discard(stop))
        return Job(future, stop)
