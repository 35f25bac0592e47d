"""From the runs in an audit's folder to its result. Calls no model."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from importlib.metadata import version

from reelqa.audit import verdicts
from reelqa.audit.catalogue import PROBES
from reelqa.audit.findings import AgentResult, Audit, Change, Faithfulness, ProbeResult, Target
from reelqa.audit.folder import BLIND, FORMAT, ORIGINAL, AuditFolder, originals_name
from reelqa.audit.grammar import TAGGER
from reelqa.audit.long_tail import long_tail
from reelqa.audit.pairing import Marks, Pairing, contrast, figure, right_by_id
from reelqa.audit.probes.generalisation import ANSWER_PROMPTS, question_type
from reelqa.audit.probes.grounding import NO_SPANS
from reelqa.audit.trials import NotApplicable, Probe
from reelqa.batch import is_done
from reelqa.evals.datasets import Dataset
from reelqa.evals.items import Item
from reelqa.evals.published import PROBE_FINDINGS
from reelqa.evals.run_folder import Run
from reelqa.evals.scoring import score_items

Runs = Callable[[str], Run | None]  # one agent's, by name

_FLIPS_SHOWN = 2
_FLIP_TARGETS = ("prefix_published", "prefix_unlisted", "option_order")


def measure(folder: AuditFolder, dataset: Dataset, questions: Sequence[Item]) -> Audit:
    load = cache(folder.run)
    agents = {
        agent: _agent(folder, agent, partial(load, agent), partial(load, BLIND), questions)
        for agent in folder.asked
        if folder.place(agent, "").exists() or any(folder.asked[agent].values())
    }
    asked = {name for probes in folder.asked.values() for name in probes}
    return Audit(
        format=FORMAT,
        dataset=dataset.name,
        seed=folder.conditions["seed"],
        n_questions=len(questions),
        tagger=f"{TAGGER} {version(TAGGER)}",
        agents=agents,
        published={name: text for name, text in PROBE_FINDINGS.items() if name in asked},
    )


def _agent(
    folder: AuditFolder, agent: str, runs: Runs, blind: Runs, questions: Sequence[Item]
) -> AgentResult:
    original, asked = runs(ORIGINAL), folder.asked[agent]
    results: dict[str, ProbeResult] = {}
    tail = None
    for probe in PROBES.values():
        # A run outlives a later skip, such as for a flag that was left out.
        measured = dict(_trials(probe, folder.runs_of(agent, probe.name), runs, blind))
        results |= measured
        try:
            if not measured and (reason := asked.get(probe.name)):
                raise NotApplicable(reason)
            if original and probe.name in asked and probe.name == "gqa":
                results[probe.name] = _gqa(original)
            if original and probe.name in asked and probe.name == "long_tail":
                tail = long_tail(questions, original)
        except NotApplicable as skip:
            results[probe.name] = ProbeResult(probe=probe.name, skipped=str(skip))

    faithfulness = _faithfulness(runs)
    flaws = {name: PROBES[result.probe].flaw for name, result in results.items() if result.verdict == "flaw"}
    if faithfulness and faithfulness.verdict == "flaw":
        flaws["faithfulness"] = "cites evidence that does not carry its answers"
    unchanged = Pairing(original, original) if original else None
    unseeing = _blind(blind, ORIGINAL, ORIGINAL, unchanged.items) if unchanged else None
    return AgentResult(
        models=original.record["models"] if original else {},
        n=len(unchanged.items) if unchanged else 0,
        accuracy=figure(unchanged.old) if unchanged else None,
        blind_accuracy=unseeing.before if unseeing else None,
        flaws=flaws,
        targets=_targets(results, faithfulness),
        faithfulness=faithfulness,
        long_tail=tail,
        probes=results,
    )


def _trials(probe: Probe, names: Sequence[str], runs: Runs, blind: Runs) -> Iterator[tuple[str, ProbeResult]]:
    for name in names:
        start = originals_name(probe.name) if runs(originals_name(probe.name)) else ORIGINAL
        before, after = runs(start), runs(name)
        if before is None or after is None:
            continue
        pairing = Pairing(before, after, by_text=probe.moves_options)
        change = pairing.change()
        result = ProbeResult(
            probe=probe.name,
            variant=after.record["variant"],
            author=after.record["author"],
            n=len(pairing.items),
            n_considered=after.record["considered"],
            n_failed=pairing.failed_count(),
            n_pending=len(after.items) - len(pairing.items),
            agent=change,
            blind=_blind(
                blind, start, start if probe.changes_view else name, pairing.items, probe.moves_options
            ),
        )
        if change:
            result.flips = pairing.flips(_FLIPS_SHOWN)
            result.notes = list(_notes(pairing))
            # Failures would pass for flips, and so for a flaw or for the lack of one.
            result.verdict = verdicts.verdict_on(change, probe.expects)
            if result.verdict and result.n_failed > result.n / 20:
                result.verdict = "unclear"
        if after.record["examples"]:
            result.by_type = _by_type(pairing)
        yield name, result


def _blind(blind: Runs, start: str, end: str, items: Sequence[Item], by_text: bool = False) -> Change | None:
    """Only on exactly these questions."""
    before, after = blind(start), blind(end)
    if before is None or after is None:
        return None
    pairing = Pairing(before, after, {item.id for item in items}, by_text)
    return pairing.change() if len(pairing.items) == len(items) else None


def _notes(pairing: Pairing) -> Iterator[str]:
    record = pairing.after.record
    if record["examples"] and record["prompts"].keys().isdisjoint(ANSWER_PROMPTS):
        yield f"The agent never saw the examples: it uses no prompt named {' or '.join(ANSWER_PROMPTS)}."
    if record.get("left_blind"):
        yield f"{record['left_blind']} ran blind, as nothing of the video was left."
    if any(not item.options for item in pairing.items):
        yield "Open answers are compared by exact match, so other words for the same answer count as a flip."
    if by_class := pairing.new.metrics.get("acc_class_mean"):
        yield f"The official figure, the mean over object classes, is {by_class.value:.1f}."


def _by_type(pairing: Pairing) -> dict[str, Change]:
    ids: dict[str, set[str]] = {}
    for item in pairing.items:
        ids.setdefault(question_type(item), set()).add(item.id)
    changes = {name: Pairing(pairing.before, pairing.after, ids[name]).change() for name in sorted(ids)}
    return {name: change for name, change in changes.items() if change}


def _gqa(original: Run) -> ProbeResult:
    located = [item for item in original.items if item.gold_spans and item.id in original.answers]
    scores = score_items(original.dataset, located, original.predictions)
    if "acc_gqa" not in scores.metrics:
        raise NotApplicable(NO_SPANS)
    lost = contrast(located, [right_by_id(scores, "acc_gqa")], [right_by_id(scores)])
    change = Change(before=figure(scores), after=figure(scores, "acc_gqa"), change=lost, flip_rate=None)
    return ProbeResult(
        probe="gqa", n=scores.metrics["acc_gqa"].n, n_considered=len(original.items), agent=change
    )


def _faithfulness(runs: Runs) -> Faithfulness | None:
    four = [runs(name) for name in ("evidence_only", "evidence_cut", "random_only", "random_cut")]
    widest = max(filter(None, four), key=lambda run: run.record["considered"], default=None)
    if widest is None:
        return None
    only, cut, random_only, random_cut = (_answered_marks(run) if run else {} for run in four)
    gap = contrast(widest.items, [only], [cut])
    original = runs(ORIGINAL)
    accuracy = figure(Pairing(original, widest).old) if original else None
    return Faithfulness(
        n=len(widest.items),
        n_considered=widest.record["considered"],
        share=round(100 * len(widest.items) / widest.record["considered"], 2),
        evidence_gap=gap,
        random_gap=contrast(widest.items, [random_only], [random_cut]),
        gap_over_random=contrast(widest.items, [only, random_cut], [cut, random_only]),
        verdict=verdicts.verdict_on_gap(gap, accuracy) if gap else None,
    )


def _answered_marks(run: Run) -> Marks:
    """Without the failures, as one on a view with little left in it would widen the gap."""
    return {id_: mark for id_, mark in right_by_id(run.scores).items() if is_done(run.answers, id_)}


def _targets(results: dict[str, ProbeResult], faithfulness: Faithfulness | None) -> dict[str, Target]:
    targets, most, least = {}, verdicts.MOST_HARMLESS_FLIPS, verdicts.LEAST_EVIDENCE_GAP
    for name in _FLIP_TARGETS:
        if name in results and (change := results[name].agent) and (flips := change.flip_rate):
            targets[f"{name}_flips"] = Target(figure=flips, at_most=most, met=flips.value <= most)
    if faithfulness and (gap := faithfulness.evidence_gap):
        targets["evidence_gap"] = Target(figure=gap, at_least=least, met=gap.value >= least)
    return targets
