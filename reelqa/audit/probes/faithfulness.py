"""Asks again from the evidence that the agent cited, and without it. A random span is the control."""

from reelqa import spans
from reelqa.audit.sights import Sight, seen_as
from reelqa.audit.trials import Material, Trial
from reelqa.evals.items import Item

# Cutting out more leaves too little video for the comparison to be fair.
MOST_COVERED = 0.5


def evidence(material: Material, *, alone: bool, at_random: bool) -> Trial:
    def change(item: Item) -> Item | None:
        answer = material.answers.get(item.id)
        if answer is None or not answer.spans:
            return None
        start, end = material.view_of(item).extent
        chosen = spans.intersect(answer.spans, [(start, end)])
        length = spans.length(chosen)
        if not 0 < length < MOST_COVERED * (end - start):
            return None
        if at_random:
            first = material.chance(item, "random span").uniform(start, end - length)
            chosen = [(round(first, 3), round(first + length, 3))]
        return seen_as(item, Sight(only=chosen) if alone else Sight(without=chosen))

    otherwise = "No answer cites evidence that covers under half of its video."
    return material.trial(change, otherwise, among=material.sample)
