"""Runs an agent over a benchmark's questions."""

import copy
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from reelqa.answer import Answer, Step
from reelqa.batch import Task, failure, has_failed, run_batch
from reelqa.engine import Engine, run_agent
from reelqa.errors import DataError, UsageError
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
from reelqa.journal import Row, open_journal, replace_file
from reelqa.memory.results import digest
from reelqa.progress import Event, Notice

_EGOSCHEMA_CONTEXT_FRAMES = 30
_MOST_NAMED = 20


def evaluate(
    dataset: str,
    annotations: Path | str,
    *,
    out: Path | str,
    split: str | None = None,
    videos: Path | str | None = None,
    captions: Path | str | None = None,
    limit: int | None = None,
    seed: int = 0,
    skip_missing: bool = False,
    agent: str | None = None,
    engine: Engine | None = None,
    **settings: Any,
) -> Run:
    """`reelqa eval`. Other keywords are those of `Engine`; or pass an `engine` to share its models."""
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
    return run_items(engine, benchmark, items, source.view_of, Path(out), view=source.label, about=about)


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
) -> Run:
    """Answer any items on any views, or resume doing so.

    `view` names what `view_of` shows: a run resumes only under the same name. `about` goes into run.json.
    """
    engine = _suited(engine, dataset, items, agent)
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
    with open_journal(out / ANSWERS) as journal:
        earlier = {} if is_new else read_record(out)
        if earlier and not all(map(has_failed, journal.rows.values())):
            provenance.require_same(out, earlier, record, engine)
            record |= {name: earlier[name] for name in ("models", "prompts")}
        else:
            journal.rewrite([])  # nothing but failures, so nothing is lost
        write_json(out / RECORD, record)
        replace_file(out / QUESTIONS, question_lines(items))
        watched = provenance.recording(engine, out, record)
        tasks = [Task(item.id, item.video, partial(_answer, watched, item, view_of)) for item in items]
        try:
            run_batch(tasks, journal, engine.settings.concurrency, engine.report, "Answering")
        finally:
            journal.rewrite(item.id for item in items)
            run = Run(out, record, items, journal.rows)
            run.write_results()
    return run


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


def _answer(engine: Engine, item: Item, view_of: sources.ViewOf, cancel: threading.Event) -> Row:
    started = time.perf_counter()
    steps: list[Step] = []

    def report(event: Event) -> None:
        if isinstance(event, Step):
            steps.append(event)
        elif isinstance(event, Notice):
            engine.report(event)

    kit = None
    try:
        with closing(view_of(item)) as view:
            kit = engine.kit(view, report, cancel)
            return run_agent(kit, item.question, item.options).model_dump(mode="json")
    except Exception as error:
        answer = Answer(question=item.question, trace=steps)
        if kit:  # a failure keeps its cost, and the calls that led to it
            answer.usage = kit.meter.usage.model_copy(
                update={"seconds": round(time.perf_counter() - started, 2)}
            )
            answer.trace += [Step(stage="failed", calls=kit.calls)] if kit.calls else []
        return answer.model_dump(mode="json") | failure(error)
