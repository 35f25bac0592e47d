"""Runs an agent over a benchmark's questions."""

import copy
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from reelqa.batch import has_failed, is_done, run_batch
from reelqa.cluster import connect
from reelqa.engine import Engine
from reelqa.errors import DataError, UsageError
from reelqa.estimate import Estimate, estimate, shows_pixels
from reelqa.evals import provenance, sources
from reelqa.evals.datasets import Dataset, get_dataset
from reelqa.evals.items import Item
from reelqa.evals.run_folder import (
    ANSWERS,
    FORMAT,
    QUESTIONS,
    RECORD,
    Run,
    question_lines,
    read_record,
    write_json,
)
from reelqa.graphs import load_agent
from reelqa.journal import open_journal, read_journal, replace_file
from reelqa.memory.results import digest
from reelqa.progress import Notice
from reelqa.tasks import Asked, cluster_tasks, local_tasks

_EGOSCHEMA_CONTEXT_FRAMES = 30
_MOST_NAMED = 20


@dataclass(frozen=True)
class Evaluation:
    """A benchmark's questions and their videos, ready to be asked. Made by `prepare`."""

    engine: Engine
    dataset: Dataset
    items: Sequence[Item]
    source: sources.Source
    about: dict[str, Any]

    def estimate(self, out: Path | str | None = None) -> Estimate:
        return estimate_items(self.engine, self.dataset, self.items, self.source.view_of, out)


def evaluate(
    dataset: str, annotations: Path | str, *, out: Path | str, scheduler: str | None = None, **keywords: Any
) -> Run:
    """`reelqa eval`. Other keywords are those of `prepare`."""
    ready = prepare(dataset, annotations, **keywords)
    ready.estimate(out).announce(ready.engine.report)
    return run_items(
        ready.engine,
        ready.dataset,
        ready.items,
        ready.source.view_of,
        Path(out),
        view=ready.source.label,
        about=ready.about,
        scheduler=scheduler,
    )


def prepare(
    dataset: str,
    annotations: Path | str,
    *,
    split: str | None = None,
    videos: Path | str | None = None,
    captions: Path | str | None = None,
    limit: int | None = None,
    seed: int = 0,
    skip_missing: bool = False,
    agent: str | None = None,
    engine: Engine | None = None,
    **settings: Any,
) -> Evaluation:
    """Other keywords are those of `Engine`; or pass an `engine` to share its models."""
    benchmark = get_dataset(dataset)
    items = benchmark.load(Path(annotations), split)
    engine = _suited(engine or Engine(**settings), benchmark, items, agent)
    is_blind = engine.settings.agent == "blind"
    if (videos and captions) or not (videos or captions or is_blind):
        raise UsageError("Give either --videos FOLDER or --captions FILE. Only --agent blind needs neither.")

    if not skip_missing:
        items = sources.sample(items, limit, seed)
    source = sources.no_video()
    if captions:
        source = sources.caption_source(items, Path(captions))
    elif videos:
        source = sources.video_source(engine, benchmark, items, Path(videos))
    if missing := set(source.missing):
        names = ", ".join(source.missing[:_MOST_NAMED]) + ", ..." * (len(missing) > _MOST_NAMED)
        lack = f"{videos or captions} lacks {len(missing)} videos: {names}"
        present = [item for item in items if item.video not in missing]
        if skip_missing and present:
            engine.report(Notice(f"{lack}. Their {len(items) - len(present)} questions are left out."))
            items = present
        elif skip_missing or not is_blind:
            fix = (
                "Add them, or leave their questions out with --skip-missing" if present else "Check the path"
            )
            raise DataError(f"{lack}. {fix}.")
    items = sources.sample(items, limit, seed)
    if is_blind:
        source = sources.no_video()
    about: dict[str, Any] = {
        "annotations": Path(annotations).name,
        "split": split,
        "limit": limit,
        "seed": seed,
    }
    about["skipped_videos"] = sorted(missing) if skip_missing else []
    return Evaluation(engine, benchmark, items, source, about)


def estimate_items(
    engine: Engine,
    dataset: Dataset,
    items: Sequence[Item],
    view_of: sources.ViewOf,
    out: Path | str | None = None,
    *,
    agent: str | None = None,
) -> Estimate:
    """What `run_items` would take, less the questions that `out` has answered. Writes nothing there."""
    rows = read_journal(Path(out) / ANSWERS) if out else {}
    left = _asked([item for item in items if not is_done(rows, item.id)], view_of)
    return estimate(_suited(engine, dataset, items, agent), left, has_pixels=all(map(shows_pixels, left[:1])))


def run_items(
    engine: Engine,
    dataset: Dataset,
    items: Sequence[Item],
    view_of: sources.ViewOf,
    out: Path,
    *,
    view: str,
    agent: str | None = None,
    about: dict[str, Any] | None = None,
    scheduler: str | None = None,
    may_grow: bool = False,
) -> Run:
    """Answer any items on any views, or resume doing so.

    `view` names what `view_of` shows: a run resumes only under the same name. `about` goes into run.json.
    With `may_grow` it also resumes with more questions, and the caller checks that the earlier ones stand.
    """
    engine = _suited(engine, dataset, items, agent).for_run()
    load_agent(engine.settings.agent)  # a wrong name is refused before anything is written
    record = {
        "format": FORMAT,
        "reelqa": version("reelqa"),
        "dataset": dataset.name,
        **(about or {}),
        # Not the labels or the order: neither can change a prediction.
        "questions": digest(sorted({repr((i.id, i.video, i.question, i.options, i.clip_s)) for i in items}))[
            :12
        ],
        "view": view,
        "agent_file": provenance.agent_file_version(engine.settings.agent),
        "settings": provenance.public_settings(engine.settings),
        "models": {},
        "prompts": {},
    }
    is_new = not (out / RECORD).exists()
    if is_new and out.is_dir() and any(path.name[0] != "." and path.stat().st_size for path in out.iterdir()):
        raise UsageError(f"{out} holds other files, which a run could overwrite. Give a new folder as --out.")
    questions = _asked(items, view_of)
    noting = threading.Lock()

    def note(used: dict[str, Any]) -> None:
        with noting:
            record.update({section: record[section] | versions for section, versions in used.items()})
            write_json(out / RECORD, record)

    with connect(engine, scheduler) as cluster, open_journal(out / ANSWERS) as journal:
        earlier = {} if is_new else read_record(out)
        if earlier and may_grow:
            earlier["questions"] = record["questions"]
        if earlier and not all(map(has_failed, journal.rows.values())):
            provenance.require_same(out, earlier, record, engine)
            record |= {name: earlier[name] for name in ("models", "prompts")}
        elif not earlier or provenance.changed_conditions(earlier, record):
            journal.rewrite([])  # nothing but failures, so nothing is lost
        assert engine.run_allowance
        engine.run_allowance.count_earlier(journal.rows.values())
        write_json(out / RECORD, record)
        replace_file(out / QUESTIONS, question_lines(items))
        if cluster:
            tasks, workers = cluster_tasks(cluster, questions, journal, _watched, note), cluster.slots
        else:
            watched = provenance.recording(engine, out, record)
            tasks, workers = local_tasks(watched, questions), engine.settings.concurrency
        try:
            in_turn = not cluster and engine.models.llm.local
            run_batch(tasks, journal, workers, engine.report, "Answering", in_turn)
        finally:
            journal.rewrite(item.id for item in items)
            run = Run(out, record, items, journal.rows)
            run.write_results()
    return run


def _asked(items: Sequence[Item], view_of: sources.ViewOf) -> list[Asked]:
    return [Asked(i.id, i.video, i.question, i.options, partial(view_of, i)) for i in items]


def _suited(engine: Engine, dataset: Dataset, items: Sequence[Item], agent: str | None) -> Engine:
    """The engine with the defaults that this benchmark calls for."""
    settings = engine.settings
    if agent is None:
        wants_paragraphs = all(item.task == "describe" for item in items)
        agent = (
            "describe" if wants_paragraphs and "agent" not in settings.model_fields_set else settings.agent
        )
    changes: dict[str, Any] = {"agent": agent if ":" in agent else agent.lower()}
    if (dataset.name, changes["agent"], settings.context_frames) == ("egoschema", "morevqa", None):
        changes["context_frames"] = _EGOSCHEMA_CONTEXT_FRAMES
    suited = copy.copy(engine)
    suited.settings = settings.model_copy(update=changes)
    return suited


def _watched(engine: Engine) -> tuple[Engine, dict[str, Any]]:
    """On a worker: its engine, and the models and prompts that it goes on to use."""
    used: dict[str, Any] = {"models": {}, "prompts": {}}
    return provenance.recording(engine, engine.memory.home, used), used
