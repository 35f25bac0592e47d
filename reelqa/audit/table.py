"""An audit's result as plain text."""

from collections.abc import Iterator

from reelqa.audit.findings import AgentResult, Audit, Faithfulness, Figure, ProbeResult
from reelqa.evals.score_table import aligned

_HEADER = ["probe", "n", "before", "after", "change", "flips", "blind: before", "after", "flips", "verdict"]
_AUTHOR_MARKS = {"published": " (published)", "model-written": " (model-written)"}


def render_audit(audit: Audit) -> str:
    blocks = [block for name, agent in audit.agents.items() for block in _blocks(name, agent) if block]
    return "\n\n".join([*blocks, "Figures are percentages or points, with 95% intervals in brackets."])


def point(figure: Figure | None, sign: str = "") -> str:
    return "-" if figure is None else f"{figure.value:{sign}.1f}"


def interval(figure: Figure | None) -> str:
    if figure is None or figure.low is None or figure.high is None:
        return ""
    return f"{round(figure.low)} to {round(figure.high)}"


def _ranged(figure: Figure | None, sign: str = "") -> str:
    return point(figure, sign) + (f" [{interval(figure)}]" if interval(figure) else "")


def _blocks(name: str, agent: AgentResult) -> Iterator[str]:
    yield (
        f"{name}: {agent.n} original questions, accuracy {_ranged(agent.accuracy)}, "
        f"blind {_ranged(agent.blind_accuracy)}"
    )
    rows = [_row(run, result) for run, result in agent.probes.items() if not result.skipped]
    yield aligned([_HEADER, *rows]) if rows else ""
    yield _faithfulness(agent.faithfulness) if agent.faithfulness else ""
    if tail := agent.long_tail:
        first, second = ("-" if r is None else f"{r:.2f}" for r in (tail.r_accuracy, tail.r_false_positives))
        yield f"long tail: an answer's frequency has r = {first} with accuracy, {second} with false positives"
    targets = [
        [
            label,
            str(target.figure.n),
            _ranged(target.figure),
            f"at least {target.at_least:g}" if target.at_most is None else f"at most {target.at_most:g}",
            "met" if target.met else "missed",
        ]
        for label, target in agent.targets.items()
    ]
    yield aligned([["target", "n", "result", "bound", ""], *targets]) if targets else ""
    remarks: dict[str, list[str]] = {}
    for run, result in agent.probes.items():
        for remark in remarks_on(result):
            remarks.setdefault(remark, []).append(run)
    lines = [f"{', '.join(runs)}: {remark}" for remark, runs in remarks.items()]
    yield "\n".join([*lines, *(f"flaw: it {flaw} ({run})" for run, flaw in agent.flaws.items())])


def remarks_on(result: ProbeResult) -> list[str]:
    remarks = [f"Skipped. {result.skipped}"] if result.skipped else list(result.notes)
    remarks += [f"{result.n_failed} failed, counted as wrong."] * bool(result.n_failed)
    return remarks + [f"{result.n_pending} not asked yet, and left out."] * bool(result.n_pending)


def _row(run: str, result: ProbeResult) -> list[str]:
    cells = [run + _AUTHOR_MARKS.get(result.author or "", ""), str(result.n)]
    ours, blind = result.agent, result.blind
    if ours:
        cells += [point(ours.before), point(ours.after), _ranged(ours.change, "+"), _ranged(ours.flip_rate)]
    if ours and blind:
        cells += [point(blind.before), point(blind.after), point(blind.flip_rate)]
    return [*cells, *["-"] * (len(_HEADER) - 1 - len(cells)), result.verdict or ""]


def _faithfulness(found: Faithfulness) -> str:
    gaps = {
        "cited evidence": found.evidence_gap,
        "random span": found.random_gap,
        "evidence over random": found.gap_over_random,
    }
    rows = [[label, str(gap.n), _ranged(gap, "+")] for label, gap in gaps.items() if gap]
    counts = f"{found.n} of {found.n_considered} answers ({found.share:.1f}%)"
    return "\n".join(
        [
            f"faithfulness: the evidence covers under half the video in {counts}",
            *[aligned([["", "n", "alone minus cut out"], *rows])] * bool(rows),
        ]
    )
