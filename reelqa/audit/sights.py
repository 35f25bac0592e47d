"""What a probe lets the agent see. It travels in the item, so a run's folder tells what was shown."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from reelqa.errors import ReelqaError
from reelqa.evals.items import Item
from reelqa.evals.sources import ViewOf
from reelqa.spans import Span
from reelqa.video.view import View

_FIELD = "sight"


class Sight(NamedTuple):
    only: Sequence[Span] | None = None  # no spans at all is blind
    without: Sequence[Span] | None = None
    shuffle_seed: int | None = None
    footage_of: str | None = None  # the id of the question whose video stands in

    @classmethod
    def of(cls, item: Item) -> "Sight":
        return cls(**json.loads(item.details.get(_FIELD, "{}")))


def seen_as(item: Item, sight: Sight) -> Item:
    given: dict[str, Any] = {name: value for name, value in sight._asdict().items() if value is not None}
    return item._replace(details={**item.details, _FIELD: json.dumps(given)})


def count_left_blind(items: Sequence[Item], view_of: ViewOf) -> int:
    """The questions whose spans leave nothing of the video."""
    count = 0
    for item in items:
        if (sight := Sight.of(item)).only or sight.without:
            with suppress(ReelqaError):  # the question itself will say what is wrong
                count += not view_of(item).regions
    return count


def probed_view(view_of: ViewOf, originals: Mapping[str, Item], item: Item) -> View:
    sight = Sight.of(item)
    view = view_of(originals[sight.footage_of or item.id])
    if sight.only is not None:
        view = view.only(sight.only)
    if sight.without is not None:
        view = view.without(sight.without)
    return view if sight.shuffle_seed is None else view.shuffled(sight.shuffle_seed)
