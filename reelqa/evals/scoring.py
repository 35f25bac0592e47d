"""Scores predictions against items. Whatever is missing, failed or unreadable counts as wrong."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from reelqa.errors import DataError, UsageError
from reelqa.evals.datasets import Dataset, get_dataset
from reelqa.evals.items import Item, Predictions, predicted_option, predicted_span, predicted_text
from reelqa.evals.metrics.answers import exact_match, normalize, soft_match
from reelqa.evals.metrics.captions import caption_metrics
from reelqa.evals.metrics.grounding import NO_SPAN, blind_priors, grounding_metrics
from reelqa.evals.metrics.intervals import Estimate, Sample, sample_of
from reelqa.evals.predictions import read_predictions, with_spans

_MEAN_SPAN = "mean_span_s"


class Series(NamedTuple):
    """What a metric is the mean of: a value for each item that it covers."""

    items: Sequence[Item]
    values: Sequence[float]


@dataclass
class Scores:
    dataset: str
    counts: dict[str, int]
    metrics: dict[str, Estimate] = field(default_factory=dict)  # times 100, except mean_span_s
    per_item: dict[str, Series] = field(default_factory=dict)  # by metric, not scaled
    priors: dict[str, dict[str, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(
        self,
        items: Sequence[Item],
        values: Mapping[str, Sequence[float]],
        estimate: Callable[[Sample, Sequence[float]], Estimate] = Sample.share,
    ) -> None:
        """Add metrics over these items, by default as shares of values from 0 to 1."""
        if items:
            sample = sample_of(tuple([item.video for item in items]))
            for name, column in values.items():
                self.metrics[name] = estimate(sample, column)
                self.per_item[name] = Series(items, column)

    def add_by_group(self, items: Sequence[Item], values: Mapping[str, Sequence[float]]) -> None:
        """Add `<name>_<group>` for each group of these items."""
        rows_by_group: dict[str, list[int]] = defaultdict(list)
        for row, item in enumerate(items):
            for group in item.groups:
                rows_by_group[group].append(row)
        for group, rows in sorted(rows_by_group.items()):
            columns = {f"{name}_{group}": [column[row] for row in rows] for name, column in values.items()}
            self.add([items[row] for row in rows], columns)

    def flat(self) -> dict[str, float | None]:
        flat: dict[str, float | None] = {name: metric.value for name, metric in self.metrics.items()}
        flat |= self.counts
        for name, metric in self.metrics.items():
            flat |= {f"{name}_low": metric.low, f"{name}_high": metric.high, f"{name}_n": metric.n}
        for prior, metrics in self.priors.items():
            flat |= {f"prior_{prior}_{name}": value for name, value in metrics.items()}
        return flat


def score_file(
    dataset_name: str,
    predictions: Path,
    annotations: Path,
    split: str | None = None,
    *,
    spans: Path | None = None,
    original: Path | None = None,
) -> Scores:
    dataset = get_dataset(dataset_name)
    items = dataset.load(annotations, split)
    predicted = read_predictions(predictions, dataset, items)
    if spans:
        predicted = with_spans(predicted, read_predictions(spans, dataset, items))
    scores = score_items(dataset, items, predicted)
    if not scores.metrics:
        raise UsageError(" ".join(scores.notes))
    if original:
        originals = dataset.read_original(annotations, split) if dataset.read_original else items
        before = read_predictions(original, dataset, originals)
        add_flip_rate(scores, dataset, items, predicted, originals, before)
    return scores


def score_items(dataset: Dataset, items: Sequence[Item], predictions: Predictions) -> Scores:
    """Score any list of items, such as a sample. Without labels there are counts and a note only."""
    answers = _answers_given(items, predictions)
    scores = Scores(dataset.name, _count(items, predictions, answers))
    answerable, right = _accuracy(dataset, items, answers)
    scores.add(answerable, {"acc_qa": right})
    scores.add_by_group(answerable, {"acc": right})
    _add_class_mean(scores, answerable, right)
    if located := [item for item in items if item.gold_spans]:
        right_by_id = {item.id: value for item, value in zip(answerable, right, strict=True)}
        _add_grounding(scores, dataset, located, predictions, right_by_id)
    if described := [item for item in items if item.task == "describe" and item.gold_texts]:
        paragraphs = [predicted_text(item, predictions) for item in described]
        values = caption_metrics(paragraphs, [item.gold_texts for item in described])
        scores.add(described, values, lambda sample, column: sample.mean(column, floor=0))

    if unlabelled := scores.counts["n_unlabelled"]:
        scores.notes.append(
            f"{unlabelled} of {len(items)} questions have no labels here and are not scored. "
            "Choose a --split that has labels, or send the submission file to the data set's server."
        )
    if dataset.open_metric == "judge":
        scores.notes.append(f"Only an LLM judge scores {dataset.name}. Run: reelqa judge")
    elif any(item.task == "open" for item in answerable):
        protocol = "soft accuracy" if dataset.open_metric == "soft" else "exact match"
        scores.notes.append(f"Open answers are scored by {protocol}, which is not comparable with a judge.")
    return scores


def add_flip_rate(
    scores: Scores,
    dataset: Dataset,
    items: Sequence[Item],
    predictions: Predictions,
    original_items: Sequence[Item],
    original_predictions: Predictions,
) -> None:
    """Add the share of rows whose answer changed, and the accuracy on the original rows."""
    _require_same_rows(items, original_items)
    before = _answers_given(original_items, original_predictions)
    flips = [new != old for new, old in zip(_answers_given(items, predictions), before, strict=True)]
    answerable, right = _accuracy(dataset, original_items, before)
    scores.add(answerable, {"acc_qa_original": right})
    scores.add(items, {"flip_rate": flips})
    counts = _count(original_items, original_predictions, before)
    scores.counts |= {f"{name}_original": counts[name] for name in ("n_missing", "n_failed", "n_unanswered")}


def paired_difference(first: Scores, second: Scores, metric: str, scale: float = 100) -> Estimate:
    """`second` minus `first` on the same items, in the metric's unit, with its 95% interval."""
    if metric not in first.per_item or metric not in second.per_item:
        shared = [name for name in first.per_item if name in second.per_item]
        raise UsageError(f'The two runs do not both have "{metric}". Choose one of: {", ".join(shared)}.')
    before, after = (
        sorted(zip(*scores.per_item[metric], strict=True), key=lambda pair: pair[0].id)
        for scores in (first, second)
    )
    _require_same_rows([item for item, _ in before], [item for item, _ in after])
    changes = [new - old for (_, old), (_, new) in zip(before, after, strict=True)]
    return Sample([item.video for item, _ in before]).mean(changes, 1 if metric == _MEAN_SPAN else scale)


def _require_same_rows(first: Sequence[Item], second: Sequence[Item]) -> None:
    if [item.id for item in first] != [item.id for item in second]:
        raise DataError(
            f"Cannot pair {len(first)} questions with {len(second)} whose ids differ. "
            "Use the same split, limit and seed on both sides."
        )


def _answers_given(items: Sequence[Item], predictions: Predictions) -> list[int | str | None]:
    """For each item an option's index, normalized text, or None."""
    return [
        predicted_option(item, predictions)
        if item.options
        else normalize(predicted_text(item, predictions)) or None
        for item in items
    ]


def _accuracy(dataset: Dataset, items: Sequence[Item], answers: Sequence[int | str | None]) -> Series:
    """Covers the items that have a gold answer and need no judge."""
    match = {"exact": exact_match, "soft": soft_match}.get(dataset.open_metric)
    answerable, right = [], []
    for item, answer in zip(items, answers, strict=True):
        if (gold := item.gold_option) is not None:
            # By text, because a few published questions hold the gold option twice.
            right.append(1.0 if type(answer) is int and item.options[answer] == item.options[gold] else 0.0)
        elif match and item.task == "open" and item.gold_texts:
            right.append(match(answer, item.gold_texts) if isinstance(answer, str) else 0.0)
        else:
            continue
        answerable.append(item)
    return Series(answerable, right)


def _count(items: Sequence[Item], predictions: Predictions, answers: Sequence[object]) -> dict[str, int]:
    silent = [(item, predictions.get(item.id)) for item, a in zip(items, answers, strict=True) if a is None]
    missing = sum(prediction is None for _, prediction in silent)
    return {
        "n": len(items),
        "n_predicted": len(items) - missing,
        "n_missing": missing,
        "n_failed": sum(p is not None and p.failed for _, p in silent),
        "n_unanswered": sum(p is not None and not p.failed and item.task != "moment" for item, p in silent),
        "n_unknown_ids": len(predictions.keys() - [item.id for item in items]),
        "n_unlabelled": sum(not item.labelled for item in items if item.gold_option is None),
    }


def _add_class_mean(scores: Scores, items: Sequence[Item], right: Sequence[float]) -> None:
    """NExT-OOD's official figure, in which every class counts alike however many questions it has."""
    by_class: dict[str, list[float]] = defaultdict(list)
    for item, value in zip(items, right, strict=True):
        if "class" in item.details:
            by_class[item.details["class"]].append(value)
    if by_class:
        means = [sum(values) / len(values) for values in by_class.values()]
        scores.metrics["acc_class_mean"] = Sample(list(by_class)).share(means)


def _add_grounding(
    scores: Scores,
    dataset: Dataset,
    items: Sequence[Item],
    predictions: Predictions,
    right: Mapping[str, float],
) -> None:
    spans = [predicted_span(item, predictions) for item in items]
    values = grounding_metrics([span or NO_SPAN for span in spans], [item.gold_spans for item in items])
    answerable = [item for item in items if item.id in right]
    grounded = [right[i.id] * hit for i, hit in zip(items, values["iop_05"], strict=True) if i.id in right]
    scores.add(answerable, {"acc_gqa": grounded})
    scores.add(items, values)
    scores.add(
        [item for item, span in zip(items, spans, strict=True) if span],
        {_MEAN_SPAN: [span[1] - span[0] if span[1] > span[0] else 0.0 for span in spans if span]},
        lambda sample, lengths: sample.mean(lengths, scale=1, floor=0),
    )
    if dataset.grounding_by_group:
        scores.add_by_group(answerable, {"acc_gqa": grounded})
        scores.add_by_group(items, {name: values[name] for name in ("miop", "miou")})
    scores.counts["n_no_span"] = spans.count(None)
    scores.priors = blind_priors(items)
    if not scores.priors:
        scores.notes.append('Blind priors need the length of each video: add a "duration" field, in seconds.')
