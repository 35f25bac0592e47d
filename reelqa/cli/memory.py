"""`reelqa memory`: see, export, check and remove what is remembered."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reelqa.cli.options import AsJson

if TYPE_CHECKING:
    from reelqa.memory.home import Memory

memory = typer.Typer(help="See, export, check and forget what is remembered.", no_args_is_help=True)

Config = Annotated[Path | None, typer.Option(help="A settings file, in place of reelqa.toml.")]
_TARGETS = "Videos, folders, or ids from `memory list`."


def _open(config: Path | None) -> "Memory":
    from reelqa.memory.home import Memory
    from reelqa.settings import load_settings

    settings = load_settings(config)
    return Memory(settings.home, settings.cache_gb)


def _video_ids(opened: "Memory", targets: list[str]) -> set[str]:
    from reelqa.memory.upkeep import videos_at

    return {video_id for target in targets for video_id in videos_at(opened, target)}


@memory.command("list")
def list_videos(as_json: AsJson = False, config: Config = None) -> None:
    """List the remembered videos, and the disk space in use."""
    from rich.filesize import decimal

    from reelqa.cli.terminal import plain
    from reelqa.memory.upkeep import remembered
    from reelqa.spans import clock

    opened = _open(config)
    videos = remembered(opened)
    kept = sum(file.stat().st_size for file in opened.home.iterdir() if file.is_file())
    cached, cap = opened.results.size_bytes(), opened.results.size_limit
    if as_json:
        sizes = {"stored_bytes": kept, "cached_bytes": cached, "cache_limit_bytes": cap}
        print(json.dumps({"home": str(opened.home), **sizes, "videos": [v.model_dump() for v in videos]}))
        return
    for video in videos:
        counts = ", ".join(f"{kind} {n}" for kind, n in {"vectors": video.vectors, **video.notes}.items())
        place = (
            ", ".join(video.paths) + " (not there now)" * (not video.present) if video.paths else "(replaced)"
        )
        size = decimal(video.stored_bytes + video.cached_bytes)
        print(plain(f"{video.video_id[:12]}  {clock(video.duration_s):>8}  {size:>9}  {place}  [{counts}]"))
    print(plain(f"{opened.home}: {decimal(kept)} kept, {decimal(cached)} cached of at most {decimal(cap)}"))


@memory.command()
def export(
    targets: Annotated[list[str] | None, typer.Argument(help=_TARGETS, metavar="[PATH]...")] = None,
    config: Config = None,
) -> None:
    """Print captions, transcripts, on-screen text and shots as JSON, one video a line."""
    from reelqa.memory import upkeep

    opened = _open(config)
    for video in upkeep.export(opened, _video_ids(opened, targets) if targets else None):
        print(json.dumps(video))


@memory.command()
def check(config: Config = None) -> None:
    """Check the store and the cache, and drop what is damaged and can be computed again."""
    from reelqa.cli.terminal import plain
    from reelqa.memory import upkeep

    repaired, faults = upkeep.check(_open(config))
    for line in repaired:
        print(plain(line))
    if faults:
        advice = "The store is damaged. Save what is readable with: reelqa memory export"
        print(plain("\n".join([*faults, advice])), file=sys.stderr)
        raise typer.Exit(1)
    print("The memory is sound.")


@memory.command()
def forget(
    targets: Annotated[list[str], typer.Argument(help=_TARGETS, metavar="PATH...")], config: Config = None
) -> None:
    """Remove everything derived from these videos. The videos themselves stay."""
    from reelqa.chat import forget_video
    from reelqa.memory import upkeep

    opened = _open(config)
    video_ids = _video_ids(opened, targets)
    turns = sum(forget_video(opened.home, video_id) for video_id in video_ids)
    upkeep.forget(opened, video_ids)
    print(f"Forgotten. Videos: {len(video_ids)}. Chat turns: {turns}.")
