"""What a run's traces say about how the agent worked."""

from collections import Counter
from typing import Any

from reelqa.answer import Usage
from reelqa.evals.run_folder import Run

# For each NExT-QA type: the field of the parser's plan that should reflect it, and the values that do.
_EXPECTED = {
    "CW": ("qa_type", ("why",)),
    "CH": ("qa_type", ("how",)),
    "TN": ("conjunction", ("before", "after")),
    "TP": ("conjunction", ("before", "after")),
    "TC": ("conjunction", ("while",)),
    "DC": ("qa_type", ("counting",)),
    "DL": ("qa_type", ("location",)),
    "DO": ("qa_type", ("what", "other")),
}


def cost(run: Run) -> dict[str, float]:
    """The mean of each kind of usage, over the questions that were tried."""
    usages = [row["usage"] for row in run.answers.values()]
    names = [name for name in Usage.model_fields if name != "cost"]  # prices may differ between runs
    return {name: sum(usage[name] for usage in usages) / (len(usages) or 1) for name in names}


def api_usage(run: Run) -> dict[str, dict[str, float]]:
    """By "stage: tool": the percentage of questions that used it, and its calls a question."""
    calls: Counter[str] = Counter()
    questions: Counter[str] = Counter()
    for row in run.answers.values():
        used = [f"{step['stage']}: {call['tool']}" for step in row["trace"] for call in step["calls"]]
        calls.update(used)
        questions.update(set(used))
    count = len(run.answers)
    return {name: {"share": 100 * questions[name] / count, "calls": calls[name] / count} for name in calls}


def parser_agreement(run: Run) -> dict[str, dict[str, float]]:
    """By the data set's question type, and for "all": how often the parser's plan fits that type."""
    hits: dict[str, list[bool]] = {}
    for item in run.items:
        types = [name for group in item.groups if (name := group.removeprefix("type_").upper()) in _EXPECTED]
        if types and (plan := _event_plan(run.answers.get(item.id, {}))):
            field, fitting = _EXPECTED[types[0]]
            for name in (types[0], "all"):
                hits.setdefault(name, []).append(plan[field] in fitting)
    return {
        name: {"share": 100 * sum(hits[name]) / len(hits[name]), "n": len(hits[name])}
        for name in sorted(hits)
    }


def _event_plan(row: dict[str, Any]) -> dict[str, Any] | None:
    results = (call["result"] for step in row.get("trace", ()) for call in step["calls"])
    return next((r for r in results if isinstance(r, dict) and r.keys() >= {"qa_type", "conjunction"}), None)
