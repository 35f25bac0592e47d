"""An audit's folder: what it is about, and an ordinary eval run for each agent and probe."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from reelqa.errors import DataError, StoreError, UsageError
from reelqa.evals.items import Item
from reelqa.evals.run_folder import QUESTIONS, Run, write_json

FORMAT = 1
SETUP, RESULT, REPORT = "setup.json", "audit.json", "report.html"
ORIGINAL, BLIND = "original", "blind"


class AuditFolder:
    def __init__(self, path: Path, conditions: Mapping[str, Any]) -> None:
        """Refuses a folder that holds anything but an audit under these conditions. Writes nothing."""
        self.path, self.conditions = path, dict(conditions)
        # By agent, the probes that were asked for: each with the reason why it was skipped, or None.
        self.asked: dict[str, dict[str, str | None]] = {}
        self._read_setup()

    @contextmanager
    def writing(self) -> Iterator[None]:
        lock = filelock.FileLock(self.path / ".lock", blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise UsageError(f"Another audit is writing {self.path}. Wait, or use another --out.") from None
        except OSError as error:
            raise StoreError(f"Cannot use {self.path}: {error.strerror}. Choose another --out.") from error
        try:
            self._read_setup()
            yield
        finally:
            lock.release()

    def note(self, agent: str, probes: Mapping[str, str | None]) -> None:
        self.asked.setdefault(agent, {}).update(probes)
        write_json(self.path / SETUP, {"format": FORMAT, "conditions": self.conditions, "agents": self.asked})

    def place(self, agent: str, name: str) -> Path:
        return self.path / "runs" / agent / name

    def run(self, agent: str, name: str) -> Run | None:
        place = self.place(agent, name)
        return Run.load(place) if (place / QUESTIONS).exists() else None

    def runs_of(self, agent: str, probe: str) -> list[str]:
        """A probe's run, or one for each of its variants."""
        found = self.place(agent, "").glob(f"{probe}*/{QUESTIONS}")
        return sorted(path.parent.name for path in found if path.parent.name.partition(".")[0] == probe)

    def widened(self, agent: str, name: str, wanted: Sequence[Item]) -> list[Item]:
        """The wanted questions and those answered before, none of which may have changed."""
        earlier = self.run(agent, name)
        if earlier is None:
            return list(wanted)
        by_id = {item.id: item for item in wanted}
        answered = [item for item in earlier.items if item.id in earlier.answers]
        if any(by_id.get(item.id, item) != item for item in answered):
            raise UsageError(
                f"{earlier.folder} holds other questions than this probe now asks. "
                "Use the earlier --published and --writer, delete that folder, or give another --out."
            )
        return [*wanted, *(item for item in answered if item.id not in by_id)]

    def _read_setup(self) -> None:
        if not (self.path / SETUP).exists():
            if self.path.is_file() or any(path.name[0] != "." for path in self.path.glob("*")):
                raise UsageError(f"{self.path} holds other files. Give a new folder as --out.")
            return
        try:
            setup = json.loads((self.path / SETUP).read_bytes())
            if setup["format"] > FORMAT:
                raise DataError(f"{self.path} was written by a newer reelqa. Upgrade reelqa to read it.")
            changed = [name for name, now in self.conditions.items() if setup["conditions"][name] != now]
            self.asked = dict(setup["agents"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DataError(f"{self.path / SETUP} cannot be read. Give another --out.") from error
        if changed:
            raise UsageError(
                f"{self.path} holds an audit that differs in its {' and '.join(changed)}. "
                "Use the earlier ones to add to it, or give another --out."
            )


def agent_name(agent: str) -> str:
    """As a folder's name: `agents/mine.py:AGENT` is `mine-agent`."""
    source, _, attribute = agent.rpartition(":")
    return _safe(f"{Path(source).name.removesuffix('.py')}-{attribute}" if source else agent).lower()


def run_name(probe: str, variant: str) -> str:
    return f"{probe}.{_safe(variant)}" if variant else probe


def originals_name(probe: str) -> str:
    return f"{probe}-{ORIGINAL}"


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:60]
