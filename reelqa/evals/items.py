"""What a benchmark asks, and what an agent predicted."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from reelqa.spans import Span

Task = Literal["choice", "open", "moment", "describe"]

_LETTER = r"(?:(?:the )?(?:best |correct )?(?:answer|option)(?: is)?:? *)?\(?([a-z])(?:[).:](?:\s|$)|\)?\.?$)"


class Item(NamedTuple):
    id: str  # repeats only where a published file repeats a row
    video: str  # the video's name in the data set, which also keys caption files
    question: str
    task: Task
    options: tuple[str, ...] = ()
    gold_option: int | None = None
    gold_texts: tuple[str, ...] = ()  # reference answers or paragraphs
    gold_spans: tuple[Span, ...] = ()
    groups: tuple[str, ...] = ()  # each is reported as acc_<group>
    clip_s: Span | None = None  # the only part of the source video that the question is about
    duration_s: float | None = None
    details: Mapping[str, str] = MappingProxyType({})  # for official prediction files

    @property
    def labelled(self) -> bool:
        return self.gold_option is not None or bool(self.gold_texts or self.gold_spans)


class Prediction(NamedTuple):
    answer: int | str | None = None  # an option's index, text, or None to abstain
    spans: tuple[Span, ...] = ()  # best first
    failed: bool = False


Predictions = Mapping[str, Prediction]  # by item id


def option_index(options: Sequence[str], answer: int | str | None) -> int | None:
    """The option that an index, text or letter names. Text goes first: some options are letters."""
    if isinstance(answer, str):
        text = answer.strip()
        if text in options:
            return options.index(text)
        loose = [option.casefold().rstrip(".") for option in options]
        if text and (loose_text := text.casefold().rstrip(".")) in loose:
            return loose.index(loose_text)
        letter = re.match(_LETTER, text.lower())
        answer = ord(letter[1]) - ord("a") if letter else None
    return answer if answer is not None and 0 <= answer < len(options) else None


def option_letter(index: int | None) -> str:
    return "" if index is None else chr(ord("A") + index)


def predicted_option(item: Item, predictions: Predictions) -> int | None:
    prediction = predictions.get(item.id)
    return None if prediction is None or prediction.failed else option_index(item.options, prediction.answer)


def predicted_text(item: Item, predictions: Predictions) -> str:
    prediction = predictions.get(item.id)
    if prediction is None or prediction.failed or prediction.answer is None:
        return ""
    return str(prediction.answer).strip()


def predicted_span(item: Item, predictions: Predictions) -> Span | None:
    prediction = predictions.get(item.id)
    return prediction.spans[0] if prediction and prediction.spans and not prediction.failed else None
