"""An agent's answers to the same questions before and after a change."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property

from reelqa.audit.findings import Asking, Change, Figure, Flip
from reelqa.evals.items import Item, Prediction, Predictions, predicted_option, predicted_text
from reelqa.evals.metrics.intervals import Sample
from reelqa.evals.run_folder import Run
from reelqa.evals.scoring import Scores, add_flip_rate, score_items

ACCURACY = "acc_qa"

Marks = dict[str, float]  # by question id: 1 for right, 0 for wrong


@dataclass
class Pairing:
    before: Run
    after: Run
    among: Container[str] | None = None  # question ids
    by_text: bool = False  # the options have moved, so an answer is the same if its text is

    @cached_property
    def items(self) -> list[Item]:
        """The changed questions that are answered on both sides."""
        answered = self.before.answers.keys() & self.after.answers.keys() & self._originals.keys()
        wanted = answered if self.among is None else self.among
        return [item for item in self.after.items if item.id in answered and item.id in wanted]

    @cached_property
    def old(self) -> Scores:
        originals = [self._originals[item.id] for item in self.items]
        return score_items(self.before.dataset, originals, self.before.predictions)

    @cached_property
    def new(self) -> Scores:
        originals = [self._originals[item.id] for item in self.items]
        items, after, before = self.items, self.after.predictions, self.before.predictions
        if self.by_text:
            items, after, before = (
                originals,
                _placed(items, after, originals),
                _placed(originals, before, originals),
            )
        scores = score_items(self.after.dataset, items, after)
        add_flip_rate(scores, self.after.dataset, items, after, originals, before)
        return scores

    def change(self) -> Change | None:
        if not self.items:
            return None
        was, now = right_by_id(self.old), right_by_id(self.new)
        return Change(
            before=figure(self.old),
            after=figure(self.new),
            change=contrast(self.items, [now], [was]),
            flip_rate=Figure.of(self.new.metrics["flip_rate"]),
        )

    def failed_count(self) -> int:
        return sum(map(self._has_failed, self.items))

    def flips(self, count: int) -> list[Flip]:
        """Those that turned a right answer wrong come first."""
        flipped = zip(self.items, self.new.per_item["flip_rate"].values, strict=True)
        was, now = right_by_id(self.old), right_by_id(self.new)
        items = {item.id: item for item, flip in flipped if flip and not self._has_failed(item)}
        return [
            Flip(
                id=id_,
                before=_asking(self.before, self._originals[id_], was.get(id_)),
                after=_asking(self.after, items[id_], now.get(id_)),
            )
            for id_ in sorted(items, key=lambda id_: now.get(id_, 0) - was.get(id_, 0))[:count]
        ]

    @cached_property
    def _originals(self) -> dict[str, Item]:
        return {item.id: item for item in self.before.items}

    def _has_failed(self, item: Item) -> bool:
        return self.before.predictions[item.id].failed or self.after.predictions[item.id].failed


def figure(scores: Scores, metric: str = ACCURACY) -> Figure | None:
    return Figure.of(scores.metrics[metric]) if metric in scores.metrics else None


def right_by_id(scores: Scores, metric: str = ACCURACY) -> Marks:
    items, values = scores.per_item.get(metric, ((), ()))
    return {item.id: value for item, value in zip(items, values, strict=True)}


def contrast(items: Sequence[Item], plus: Sequence[Marks], minus: Sequence[Marks]) -> Figure | None:
    """Some accuracies less others, paired on the items that all of them cover."""
    items = [item for item in items if all(item.id in marks for marks in (*plus, *minus))]
    values = [sum(m[item.id] for m in plus) - sum(m[item.id] for m in minus) for item in items]
    return (
        Figure.of(Sample([item.video for item in items]).change(values, 100 * len(plus))) if items else None
    )


def _placed(
    items: Sequence[Item], predictions: Predictions, originals: Sequence[Item]
) -> dict[str, Prediction]:
    """Each chosen option, as the first of the original's options with that text."""
    placed = {}
    for item, original in zip(items, originals, strict=True):
        chosen = predicted_option(item, predictions)
        answer = None if chosen is None else original.options.index(item.options[chosen])
        placed[item.id] = predictions[item.id]._replace(answer=answer)
    return placed


def _asking(run: Run, item: Item, right: float | None) -> Asking:
    chosen = predicted_option(item, run.predictions)
    return Asking(
        run=run.folder.name,
        question=item.question,
        options=item.options,
        answer=predicted_text(item, run.predictions) if chosen is None else item.options[chosen],
        gold="".join(item.gold_texts[:1]) if item.gold_option is None else item.options[item.gold_option],
        is_right=None if right is None else right > 0,
    )
