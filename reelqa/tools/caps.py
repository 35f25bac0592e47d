"""Caps on calls, tokens and cost, and the prices that turn tokens into cost."""

import threading
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from reelqa.errors import BudgetError, RunCapError, UsageError
from reelqa.models.protocols import ChatModel
from reelqa.models.registry import Models
from reelqa.models.tokens import LOCAL_IMAGE_TOKENS
from reelqa.settings import Settings

_ROUNDING = 1e-9


class Spend(NamedTuple):
    calls: int = 0
    tokens: int = 0
    cost: float = 0.0

    def plus(self, other: "Spend", sign: int = 1) -> "Spend":
        return Spend._make(ours + sign * theirs for ours, theirs in zip(self, other, strict=True))


class Allowance:
    """What one question, or one run, has spent against its caps. Safe to call from threads."""

    def __init__(self, settings: Settings, *, of_run: bool = False) -> None:
        self._prefix, self._of_run = "max_run_" if of_run else "max_", of_run
        self._caps = [getattr(settings, self._prefix + name) for name in Spend._fields]
        self._lock = threading.Lock()
        self.spent = Spend()

    @property
    def is_capped(self) -> bool:
        return any(cap is not None for cap in self._caps)

    def take(self, wanted: Spend) -> None:
        """Set this much aside, or raise if that would pass a cap."""
        with self._lock:
            for name, cap, spent, more in zip(Spend._fields, self._caps, self.spent, wanted, strict=True):
                if cap is not None and more > 0 and spent + more > cap + _ROUNDING:
                    raise self._error(self._prefix + name, cap)
            self.spent = self.spent.plus(wanted)

    def settle(self, taken: Spend, used: Spend) -> None:
        with self._lock:
            self.spent = self.spent.plus(taken, -1).plus(used)

    def count_earlier(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """What a run spent before it was resumed still counts."""
        for usage in (row["usage"] for row in rows if "usage" in row):
            tokens = usage["input_tokens"] + usage["output_tokens"]
            self.settle(Spend(), Spend(usage["model_calls"], tokens, usage.get("cost", 0.0)))

    def _error(self, name: str, cap: float) -> BudgetError:
        flag = "--" + name.replace("_", "-")
        if self._of_run:
            return RunCapError(f"The run needs more than {name} allows ({cap:,}). Raise {flag} to resume it.")
        return BudgetError(f"The question needs more than {name} allows ({cap:,}). Raise {flag}.")


class Tariff:
    """What each served model charges. A local one is free."""

    def __init__(self, settings: Settings, models: Models) -> None:
        self._settings, self._prices = settings, dict[str, tuple[float, float]]()
        for role in ("judge", "llm", "vlm"):
            model = getattr(models, role)
            if not model.local and (price := settings.price(f"{role}_")):
                self._prices[model.id] = price

    def cost(self, model: ChatModel, input_tokens: float, output_tokens: float) -> float | None:
        """None where no price is set."""
        if model.local:
            return 0.0
        if price := self._prices.get(model.id) or self._settings.price():
            return (input_tokens * price[0] + output_tokens * price[1]) / 1e6
        if self._settings.max_cost is not None or self._settings.max_run_cost is not None:
            raise UsageError(
                f"A cap on cost needs the prices of {model.id}. "
                "Give --input-price and --output-price, each for a million tokens."
            )
        return None

    def image_tokens(self, model: ChatModel) -> int:
        return LOCAL_IMAGE_TOKENS if model.local else self._settings.image_tokens
