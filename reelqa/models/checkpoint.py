"""Finding, downloading and lazily loading a model's files."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from reelqa.errors import ModelError, ReelqaError
from reelqa.progress import Progress, Report, silent

T = TypeVar("T")

_WANTED = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"]
_UNWANTED = ["*/*", "consolidated*"]


class ByteCache(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes, video_id: str = "", *, bulky: bool = False) -> None: ...


@dataclass(frozen=True)
class Runtime:
    """What every local model needs from its surroundings."""

    features: ByteCache
    device: str = "auto"
    precision: str = "auto"
    report: Report = silent

    def model_id(self, name: str) -> str:
        # The automatic number types agree to a cosine above 0.99, so they share their stored results.
        return name if self.precision == "auto" else f"{name}#{self.precision}"


def fingerprint(files: list[Path]) -> str:
    facts = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


class Checkpoint:
    """A hub name or a folder. The network is used only while the files are not on disk."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        self.name, self.runtime = name, runtime

    def on_disk(self) -> Path | None:
        if (local := Path(self.name).expanduser()).is_dir():
            return local
        from huggingface_hub import try_to_load_from_cache

        try:
            config = try_to_load_from_cache(self.name, "config.json")
        except ValueError:  # not a hub name
            return None
        folder = Path(config).parent if isinstance(config, str) else None
        return folder if folder and any(folder.glob("*.safetensors")) else None

    @cached_property
    def folder(self) -> Path:
        try:
            return self.on_disk() or self._download()
        except Exception as error:
            raise ModelError(
                f"The model {self.name!r} is not a folder and could not be downloaded from Hugging Face "
                f"({first_line(error)}). Check its name and your connection, or give a folder: hf:PATH."
            ) from error

    @cached_property
    def id(self) -> str:
        is_snapshot = self.folder.parent.name == "snapshots"
        version = self.folder.name[:12] if is_snapshot else fingerprint(list(self.folder.glob("*.*")))
        return self.runtime.model_id(f"hf:{self.name}@{version}")

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download, snapshot_download
        from tqdm import tqdm

        files = snapshot_download(
            self.name, allow_patterns=_WANTED, ignore_patterns=_UNWANTED, dry_run=True, tqdm_class=_mute(tqdm)
        )
        task, total, done = f"Downloading {self.name}", sum(file.file_size or 0 for file in files), 0

        def advance(count: float) -> None:
            self.runtime.report(Progress(task, min(total, done + count), total, "bytes"))

        # config.json goes last: its presence then means that the download finished.
        for file in sorted(files, key=lambda file: file.filename == "config.json"):
            path = hf_hub_download(self.name, file.filename, tqdm_class=_mute(tqdm, advance))
            done += file.file_size or 0
            advance(0)
        return Path(path).parent


def _mute(bar: type, on_count: Callable[[float], None] = lambda _: None) -> type:
    """A tqdm class that prints nothing and passes its count on."""

    class Mute(bar):  # type: ignore[misc]
        def __init__(self, *args: object, **options: object) -> None:
            super().__init__(*args, **{**options, "disable": True})

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            on_count(self.n)

    return Mute


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]


# transformers switches global state while it builds a model, so only one may load at a time.
_loading = threading.RLock()


class Lazy(Generic[T]):
    """Loads once, on first use, from any thread."""

    def __init__(self, name: str, runtime: Runtime, load: Callable[[], T]) -> None:
        self._name, self._report, self._load = name, runtime.report, load
        self._value: T | None = None

    def __call__(self) -> T:
        if self._value is not None:
            return self._value
        with _loading:
            if self._value is None:
                self._report(Progress(f"Loading {self._name}", 0, 1))
                try:
                    self._value = self._load()
                except ReelqaError:
                    raise
                except Exception as error:
                    raise ModelError(
                        f"The model {self._name!r} did not load ({first_line(error)}). "
                        "Check that it is the right kind of model for its role and has safetensors weights."
                    ) from error
                finally:
                    self._report(Progress(f"Loading {self._name}", 1, 1))
            return self._value
