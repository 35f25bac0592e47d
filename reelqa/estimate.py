"""What questions will take, worked out from each agent's steps before any model is loaded or called."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from pydantic import BaseModel

from reelqa.agents.baselines import captioned_count, watched_count
from reelqa.agents.fitting import NOTE_TOKENS
from reelqa.agents.witness.inquiry import budget_of
from reelqa.engine import Engine
from reelqa.errors import ReelqaError
from reelqa.graphs import AGENTS, load_agent
from reelqa.models.context import Context
from reelqa.models.tokens import text_tokens
from reelqa.progress import Notice
from reelqa.tasks import Asked
from reelqa.tools import Kit
from reelqa.tools.chapters import most_of_short
from reelqa.video.view import View

_LABEL_TOKENS = 10  # the time above a frame
# The default local model on two CPU cores, from the timings in docs/performance.md.
_FRAME_S, _CALL_S = 1.3, 0.5
_LONG_S, _MANY_TOKENS = 120, 100_000


class Estimate(BaseModel):
    """VLM and LLM work with nothing remembered. Estimates can be added."""

    questions: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0  # None: a served model has no price set
    local_s: float = 0.0  # in local models, on two CPU cores
    is_served: bool = False
    unknown: int = 0  # questions left out, as their agent is a user's own

    def __add__(self, other: "Estimate") -> "Estimate":
        sums = {
            name: None if None in (value, theirs := getattr(other, name)) else value + theirs
            for name, value in self
        }
        return Estimate.model_validate(sums | {"is_served": self.is_served or other.is_served})

    def __str__(self) -> str:
        subject = f"Estimate for {self.questions:,} question{'s' * (self.questions != 1)}"
        if self.unknown:
            return f"{subject}: none, as the agent's steps are not known. Try a few questions, or set a cap."
        parts = [f"{self.calls:,} VLM and LLM calls", f"{self.input_tokens + self.output_tokens:,} tokens"]
        if self.is_served and self.cost is not None:
            parts.append(f"a cost of {self.cost:,.{2 if self.cost >= 0.1 else 4}f}")
        if self.local_s:
            parts.append(f"{_roughly(self.local_s)} on two CPU cores")
        hint = " For the cost, give --input-price and --output-price." * (self.cost is None)
        return f"{subject}: about {', '.join(parts)}.{hint}"

    def announce(self, report: Callable[[Notice], None]) -> None:
        """Tell the user, if the work is long or has a cost. A server with no price set may charge too."""
        is_much = self.questions > 1 or self.input_tokens >= _MANY_TOKENS
        if self.cost or (self.is_served and is_much) or self.local_s >= _LONG_S:
            report(Notice(str(self)))


class _Prompts(NamedTuple):
    """Like prompts of one step."""

    count_: float
    text: int  # tokens besides the question and the frames
    reply: int
    frames: int | None = None  # None: it goes to the LLM
    new_frames: float = 0.0  # in all, that no other step has shown
    per_video: bool = False  # further questions find the replies in memory


_Steps = Callable[[Kit, Asked], list[_Prompts]]


def estimate(engine: Engine, questions: Sequence[Asked], *, has_pixels: bool = True) -> Estimate:
    """A video is opened only if the agent's work grows with its length."""
    agent = engine.settings.agent
    kit = engine.kit(_no_view(has_pixels))
    if agent.lower() not in AGENTS:
        load_agent(agent)  # refuses a wrong name
        is_served = not (kit.models.vlm.local and kit.models.llm.local)
        return Estimate(questions=len(questions), unknown=len(questions), is_served=is_served)
    calls = input_tokens = output_tokens = local_s = cost = 0.0
    is_served, is_priced, seen = False, True, set[str]()
    for asked in questions:
        is_first = asked.video not in seen
        seen.add(asked.video)
        asking = text_tokens(" ".join([asked.question, *asked.options]))
        for step in _STEPS[agent.lower()](kit, asked):
            if not step.count_ or (step.per_video and not (is_first and kit.has_pixels)):
                continue
            model = kit.models.llm if step.frames is None else kit.viewer
            frame = engine.tariff.image_tokens(model) if kit.has_pixels else NOTE_TOKENS
            size = step.text + asking * (not step.per_video) + (step.frames or 0) * (frame + _LABEL_TOKENS)
            read, written = step.count_ * size, step.count_ * step.reply
            charge = engine.tariff.cost(model, read, written)
            calls, input_tokens, output_tokens = (
                calls + step.count_,
                input_tokens + read,
                output_tokens + written,
            )
            cost, is_priced = cost + (charge or 0), is_priced and charge is not None
            if model.local:
                local_s += _CALL_S * step.count_ + _FRAME_S * step.new_frames * is_first * kit.has_pixels
            is_served |= not model.local
    return Estimate(
        questions=len(questions),
        calls=round(calls),
        input_tokens=round(input_tokens),
        output_tokens=round(output_tokens),
        cost=round(cost, 6) if is_priced else None,
        local_s=round(local_s),
        is_served=is_served,
    )


def shows_pixels(asked: Asked) -> bool:
    return _view_of(asked).captions is None


def _view_of(asked: Asked) -> View:
    try:
        with closing(asked.view()) as view:
            return view
    except ReelqaError:
        return _no_view()  # the question itself will say what is wrong


def _no_view(has_pixels: bool = True) -> View:
    view = View.of_captions("", [""]).blind()
    return replace(view, captions=None) if has_pixels else view


def _captions(count: int) -> _Prompts:
    return _Prompts(count, 25, 20, frames=1, new_frames=count, per_video=True)


def _answer(asked: Asked, notes: int = 0, frames: int | None = None, count: float = 1) -> _Prompts:
    return _Prompts(count, 35 + notes * NOTE_TOKENS, 1 if asked.options else 15, frames)


def _jcef(kit: Kit, asked: Asked) -> list[_Prompts]:
    count = captioned_count(kit.settings, round(sum(end - start for start, end in _view_of(asked).regions)))
    count = min(count, Context.of(kit.models.llm, kit.settings, download=False).tokens // NOTE_TOKENS)
    return [_captions(count), _answer(asked, count)]


def _direct(kit: Kit, asked: Asked) -> list[_Prompts]:
    count = watched_count(kit)
    return [_answer(asked, frames=count)._replace(new_frames=count), _Prompts(1, 60 + 10 * count, 20, count)]


def _morevqa(kit: Kit, asked: Asked) -> list[_Prompts]:
    settings, count = kit.settings.morevqa, kit.settings.context_frames or 16
    inspected = settings.shortlist or len(_view_of(asked).samples)
    return [
        _Prompts(settings.parsing + settings.grounding + settings.reasoning, 400, 35),
        _Prompts(inspected * settings.grounding, 25, 1, frames=1, new_frames=inspected / 2),
        _Prompts(6 if settings.reasoning else 3, 25, 10, frames=1),
        _captions(count),
        _answer(asked, count + 6),
    ]


def _witness(kit: Kit, asked: Asked) -> list[_Prompts]:
    budget, is_local = budget_of(kit), kit.viewer.local
    shown = (kit.settings.context_frames or budget.overview) + budget.closeups
    retries = budget.retries / 3 * kit.settings.witness.loop  # most answers need none
    rounds = (1 + retries) * (budget.orders if asked.options else 1)
    check = _answer(asked, frames=budget.closeups, count=rounds)
    return [
        _Prompts((1 + retries) * (not kit.models.llm.local), 750, 40),
        _Prompts(budget.probes * kit.has_pixels, 25, 1, frames=1),
        _answer(asked, frames=shown, count=rounds)._replace(new_frames=shown),
        _Prompts(2 * is_local, 25, 1, frames=budget.overview),  # options' texts, or the question's premises
        check if asked.options else _Prompts(rounds * budget.closeups, 25, 1, frames=1),
    ]


def _viper(kit: Kit, asked: Asked) -> list[_Prompts]:
    return [_Prompts(1, 500, 50), _Prompts(4, 25, 10, frames=1, new_frames=4), _answer(asked, 3)]


def _describe(kit: Kit, asked: Asked) -> list[_Prompts]:
    return [_captions(most_of_short(kit))]


_STEPS: dict[str, _Steps] = {
    "witness": _witness,
    "morevqa": _morevqa,
    "jcef": _jcef,
    "direct": _direct,
    "blind": lambda _, asked: [_answer(asked)],
    "viper": _viper,
    "describe": _describe,
}


def _roughly(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 3600:.1f} h" if seconds >= 5400 else f"{seconds / 60:.0f} min"
