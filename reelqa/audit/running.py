"""Runs the chosen probes on one agent, and reports on everything in the audit's folder."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from reelqa.audit.catalogue import choose_probes
from reelqa.audit.findings import Audit
from reelqa.audit.folder import (
    BLIND,
    ORIGINAL,
    REPORT,
    RESULT,
    AuditFolder,
    agent_name,
    originals_name,
    run_name,
)
from reelqa.audit.measuring import measure
from reelqa.audit.page import render_page
from reelqa.audit.probes.generalisation import with_examples
from reelqa.audit.sights import Sight, count_left_blind, probed_view, seen_as
from reelqa.audit.study import Study, folder_beside
from reelqa.audit.trials import Material, NotApplicable, Probe, Trial
from reelqa.engine import Engine
from reelqa.errors import UsageError
from reelqa.estimate import Estimate
from reelqa.evals import runner, sources
from reelqa.evals.datasets import Dataset, get_dataset
from reelqa.evals.items import Item
from reelqa.evals.run_folder import Run, question_lines
from reelqa.graphs import load_agent
from reelqa.journal import Row, replace_file
from reelqa.memory.results import digest
from reelqa.progress import Notice
from reelqa.settings import Settings

# The blind agent reads none of these, so audits that differ in them can share its runs.
_SEEING_SETTINGS = ("effort", "context_frames", "frame_share", "morevqa", "witness")


class _Job(NamedTuple):
    """One eval run."""

    agent: str
    name: str
    trial: Trial


@dataclass
class Auditor:
    """Made by `prepare`."""

    agent: str
    dataset: Dataset
    source: sources.Source
    material: Material
    probes: Sequence[Probe]
    folder: AuditFolder

    def __post_init__(self) -> None:
        by_id = {item.id: item for item in self.material.questions}
        self._view_of = partial(probed_view, self.source.view_of, by_id)
        self._trials: dict[str, list[Trial]] = {}
        self._skipped: dict[str, str] = {}
        self._waiting = [probe for probe in self.probes if not self._plan(probe, may_wait=True)]
        needs_sample = self._waiting or any(probe.make is None for probe in self.probes)
        wanted = {item.id for item in self.material.sample} if needs_sample else set()
        for trial in (trial for trials in self._trials.values() for trial in trials):
            wanted.update(item.id for item in trial.items if trial.originals is None)
        if self._trials and not wanted:  # resuming this run is what holds all others to the same settings
            wanted.add(self.material.items[0].id)
        self._originals = [item for item in self.material.questions if item.id in wanted]
        self.answers: list[Row] = []  # of all the runs that `run` made or resumed

    def estimate(self) -> Estimate:
        """A probe whose questions cannot be made yet counts as changing every question."""
        jobs = list(self._original_jobs())
        for probe in self.probes:
            for trial in self._trials.get(probe.name, [self._stand_in(probe)] * (probe in self._waiting)):
                jobs += self._jobs(probe, trial)
        total = Estimate()
        for agent, name, trial in jobs:
            place, engine = self.folder.place(agent_name(agent), name), self._engine(agent, trial)
            # Questions share frames only if they see the same part of a video.
            items = [item._replace(video=f"{item.video} {Sight.of(item)}") for item in trial.items]
            total += runner.estimate_items(engine, self.dataset, items, self._view_of, place, agent=agent)
        return total

    def run(self) -> Audit:
        """The result and the report are written after a stop too, from what was answered."""
        with self.folder.writing():
            try:
                self._ask_all()
            finally:
                result = measure(self.folder, self.dataset, self.material.questions)
                replace_file(self.folder.path / RESULT, result.model_dump_json(indent=2) + "\n")
                page = render_page(result, self.folder, self._view_of, self.material.engine.memory.results)
                replace_file(self.folder.path / REPORT, page)
        return result

    def _ask_all(self) -> None:
        name = agent_name(self.agent)
        if self.probes or not self.folder.asked:
            self.folder.note(name, {})
        for job in self._original_jobs():
            run = self._ask(job)
            if job.agent == self.agent:
                self.material.answers = run.predictions
        for probe in self.probes:
            if probe in self._waiting:
                self._plan(probe, may_wait=False)
            self.folder.note(name, {probe.name: self._skipped.get(probe.name)})
            for trial in self._trials.get(probe.name, []):
                for job in self._jobs(probe, trial):
                    self._ask(job)

    def _plan(self, probe: Probe, *, may_wait: bool) -> bool:
        """Whether the probe's questions, or the reason for having none, are now known."""
        try:
            if probe.changes_view and self.agent == BLIND:
                raise NotApplicable("The blind agent sees no video.")
            made: Trial | list[Trial] | None = self.material.published(probe.name) if probe.has_file else None
            if made is None and probe.make:
                if probe.waits_for and may_wait:
                    return False
                made = probe.make(self.material)
            self._trials[probe.name] = [made] if isinstance(made, Trial) else made or []
        except NotApplicable as reason:
            self._skipped[probe.name] = str(reason)
        return True

    def _stand_in(self, probe: Probe) -> Trial:
        items = self.material.sample
        if probe.changes_view:  # each in a way of its own
            items = [seen_as(item, Sight(shuffle_seed=number)) for number, item in enumerate(items)]
        return Trial(items, 0)

    def _original_jobs(self) -> Iterator[_Job]:
        # The baseline is shared, so under another model it is refused before the costly agent starts.
        for agent in dict.fromkeys((BLIND, self.agent)) if self._originals else ():
            yield _Job(agent, ORIGINAL, Trial(self._originals, len(self._originals)))

    def _jobs(self, probe: Probe, trial: Trial) -> Iterator[_Job]:
        for agent in dict.fromkeys((self.agent, self.agent if probe.changes_view else BLIND)):
            if trial.originals is not None:
                originals = trial._replace(items=trial.originals, originals=None)
                yield _Job(agent, originals_name(probe.name), originals)
            yield _Job(agent, run_name(probe.name, trial.variant), trial)

    def _engine(self, agent: str, trial: Trial) -> Engine:
        engine = copy.copy(self.material.engine)
        if agent == BLIND:
            defaults = {name: Settings.model_fields[name].default for name in _SEEING_SETTINGS}
            engine.settings = engine.settings.model_copy(update=defaults)
        return with_examples(engine, trial.examples)

    def _ask(self, job: _Job) -> Run:
        agent, trial = agent_name(job.agent), job.trial
        earlier = self.folder.run(agent, job.name)
        about = {
            "author": trial.author,
            "variant": trial.variant,
            "examples": [item.id for item in trial.examples],
            "considered": max(trial.considered, earlier.record["considered"] if earlier else 0),
        }
        source = sources.no_video() if job.agent == BLIND else self.source._replace(view_of=self._view_of)
        shown = f", examples {digest(question_lines(trial.examples))[:12]}" if trial.examples else ""
        items = self.folder.widened(agent, job.name, trial.items)
        if job.agent == self.agent and not (earlier and all(item.id in earlier.answers for item in items)):
            self.material.engine.report(Notice(f"{job.name}: {len(items)} questions"))
        run = runner.run_items(
            self._engine(job.agent, trial),
            self.dataset,
            items,
            source.view_of,
            self.folder.place(agent, job.name),
            view=source.label + shown,
            agent=job.agent,
            about=about | {"left_blind": count_left_blind(items, source.view_of)},
            may_grow=True,
        )
        self.answers += run.answers.values()
        return run


def audit(dataset: str, annotations: Path | str, **keywords: Any) -> Audit:
    """`reelqa audit`. The keywords are those of `prepare`."""
    auditor = prepare(dataset, annotations, **keywords)
    auditor.estimate().announce(auditor.material.engine.report)
    return auditor.run()


def prepare(
    dataset: str,
    annotations: Path | str,
    *,
    out: Path | str,
    probes: str | Iterable[str] = "all",
    limit: int | None = None,
    seed: int = 0,
    published: Path | str | None = None,
    examples: str | None = None,
    split: str | None = None,
    videos: Path | str | None = None,
    captions: Path | str | None = None,
    skip_missing: bool = False,
    agent: str | None = None,
    engine: Engine | None = None,
    **settings: Any,
) -> Auditor:
    """Calls no model and writes nothing to `out`. Other keywords are those of `Engine`."""
    chosen = choose_probes(probes)
    if limit is not None and limit < 1:
        raise UsageError(f"--limit is {limit}. Give 1 or more.")
    engine = (engine or Engine(**settings)).for_run()
    ready = runner.prepare(
        dataset,
        annotations,
        split=split,
        videos=videos,
        captions=captions,
        skip_missing=skip_missing,
        agent=agent,
        engine=engine,
    )
    agent = ready.engine.settings.agent
    load_agent(agent)
    questions = list({item.id: item for item in ready.items if item.task in ("choice", "open")}.values())
    if not questions:
        raise UsageError(f"{annotations} has no choice or open questions, which an audit needs. Give others.")
    study = Study(Path(published) if published else folder_beside(Path(annotations)), questions)
    material = Material(engine, questions, ready.source.view_of, limit, seed, study)
    if examples:
        material = replace(material, foreign_examples=_read_examples(examples))
    version = digest(sorted(question_lines(questions).splitlines()))[:12]
    folder = AuditFolder(Path(out), {"data set": ready.dataset.name, "questions": version, "seed": seed})
    return Auditor(agent, ready.dataset, ready.source, material, chosen, folder)


def _read_examples(named: str) -> list[Item]:
    name, equals, path = named.partition("=")
    if not equals:
        raise UsageError("--examples needs DATASET=PATH, such as --examples nextqa=NExT-QA/train.csv.")
    return get_dataset(name).load(Path(path.strip()))
