"""Read what a model meant out of the text it wrote. Anything ambiguous is refused, never guessed."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from reelqa.models.protocols import Schema


class Unreadable(ValueError):
    """The reply lacks the form asked for. The message is a clause that both model and user can read."""


def without_thinking(text: str) -> str:
    """Drop the reasoning that some servers leave in the reply, finished or not."""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()


_REFUSAL = re.compile(
    r"(?:(?:I(?:.m| am) )?sorry,? (?:but )?)?I(?: can.?t| cannot| won.t|(?:.m| am) (?:unable|not able) to) "
    r"(?:help|assist|comply|fulfill?)\b",
    re.IGNORECASE,
)


def is_refusal(text: str) -> bool:
    """Whether the reply declines the task. Saying that something cannot be seen is an answer."""
    return _REFUSAL.match(text) is not None


def repeats_endlessly(text: str) -> bool:
    """Whether the text ends in one passage written five or more times, over 200 characters or more."""
    text = text[:-16]  # a loop may close with a few other characters
    for period in range(1, min(400, len(text) // 5) + 1):
        length = max(200, 5 * period)
        tail = text[-length:]
        if len(tail) == length and tail[period:] == tail[:-period]:
            return True
    return False


_OPEN = r"""[\s*_`"'(\[{$]*"""
_CLOSE = r"""[*_`"')\]}$]*"""
_STATED = re.compile(
    rf"(?:\b(?:answer|(?:correct|best) (?:option|choice)){_CLOSE}(?: is:?| would be|:)|\\boxed)"
    rf"{_OPEN}(?:(?:option|choice) {_OPEN})?\Z",
    re.IGNORECASE,
)
_POINTED_AT = re.compile(
    rf"(?:\b(?:option|choice|choose|pick|say|so|it is|it.s)[,:]? |:|^ *-?){_OPEN}\Z|(?:[(\[]|\*\*)\Z",
    re.IGNORECASE | re.MULTILINE,
)
_DOUBT_BEFORE = re.compile(
    r"(?:\b(?:not|cannot|neither|nor|either|whether|if|unclear|unsure|unlike|than|except|out)|n.t)\b"
    r"[^.,;!?\n]*\Z",
    re.IGNORECASE,
)
_DOUBT_AFTER = re.compile(
    rf"{_CLOSE}(?:\?| (?:\w+n.t|cannot|(?:is|does|seems|can be) (?:not|wrong|incorrect|unlikely|ruled))\b)"
)
_RUNS_ON = re.compile(r" +(?!(?:is|because|since|or|and)\b)\w")
_ORDINARY_WORDS = {"a", "i", "no"}  # as in "A man leaves", "I see a dog", "No one knows"
_CONTEXT = 120  # characters read on each side of a mention, which keeps the scan linear


def _mentions(text: str, choices: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each place where a choice is named as a choice: (choice, text before, text after)."""
    by_spelling = {choice.lower(): choice for choice in choices}
    names = "|".join(re.escape(choice) for choice in sorted(choices, key=len, reverse=True))
    for match in re.finditer(rf"(?<![^\W_])(?:{names})(?![^\W_]|[-'\u2019.]\w)", text, re.IGNORECASE):
        before = text[max(0, match.start() - _CONTEXT) : match.start()]
        after = text[match.end() : match.end() + _CONTEXT]
        spelling = match[0].lower()
        is_prose = spelling in _ORDINARY_WORDS and _RUNS_ON.match(after)
        if spelling in by_spelling and (not is_prose or before.lower().endswith("option ")):
            yield by_spelling[spelling], before, after


def opening_choice(text: str, choices: Sequence[str]) -> str | None:
    """The choice that is the reply's first word, if one is."""
    for choice, before, _ in _mentions(text, choices):
        return choice if re.fullmatch(_OPEN, before) else None
    return None


def read_choice(text: str, choices: Sequence[str], *, cut: bool = False) -> str:
    """The one choice that the text commits to. A `cut` text must also open with it."""
    mentions = list(_mentions(text, choices))
    stated, indicated = set(), set()
    for position, (choice, before, after) in enumerate(mentions):
        if _DOUBT_BEFORE.search(before) or _DOUBT_AFTER.match(after):
            continue
        found = {choice}
        if position + 1 < len(mentions):
            other = mentions[position + 1][0]
            hedge = rf"{_CLOSE} ?(?:,|/|,? ?(?:or|and)(?: maybe| possibly)?){_OPEN}{re.escape(other)}\b"
            if re.match(hedge, after, re.IGNORECASE):
                found.add(other)
        if _STATED.search(before):
            stated |= found
        elif _POINTED_AT.search(before):
            indicated |= found
    candidates = stated or indicated
    if len(candidates) != 1 or (cut and opening_choice(text, choices) not in candidates):
        raise Unreadable(f"it is not exactly one of {', '.join(choices)}")
    return candidates.pop()


_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)
_BRACKET = re.compile(r"[\[{]")


def _outermost_brackets(text: str) -> Iterator[str]:
    """Balanced outermost spans only, so that a piece of broken JSON never passes for the whole."""
    position = 0
    while opening := _BRACKET.search(text, position):
        depth = 0
        for token in _JSON_TOKEN.finditer(text, opening.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth == 0:
                position = token.end()
                yield text[opening.start() : position]
                break
        else:
            return


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def read_json(text: str, schema: Schema, *, cut: bool = False) -> Any:
    """The one JSON value in the text that satisfies the schema. A `cut` text must open with it."""
    from jsonschema import Draft202012Validator  # slow to import, and a cached question never needs it
    from jsonschema.exceptions import best_match

    validator = Draft202012Validator(schema)
    text = text.strip().removeprefix("```json").strip("`").strip()
    values: list[Any] = []
    problem = "it holds no complete, valid JSON"
    is_scalar = text.startswith('"') and text.endswith('"') and not cut
    spans = [] if is_scalar else list(_outermost_brackets(text))
    for span in spans or ([] if cut else [text]):
        try:
            value = json.loads(span, parse_constant=_refuse_constant)
        except (ValueError, RecursionError):
            continue
        if error := best_match(validator.iter_errors(value)):
            problem = f"its JSON breaks the schema at {error.json_path}: {error.message}"
        elif value not in values:
            values.append(value)
    if len(values) > 1:
        raise Unreadable("it holds several different JSON values")
    if not values or (cut and not (text.startswith(spans[0]) and len(set(spans)) == 1)):
        raise Unreadable(problem)
    return values[0]


def read_call(text: str, parameters: dict[str, Schema], *, cut: bool = False) -> dict[str, Any]:
    """A call of one of the named functions, with arguments that satisfy its parameters."""
    envelope = {
        "type": "object",
        "properties": {"name": {"enum": list(parameters)}, "arguments": {"type": ["object", "string"]}},
        "required": ["name", "arguments"],
    }
    call = read_json(text, envelope, cut=cut)
    arguments = call["arguments"]
    # The wire format holds arguments as JSON text, and models copy that habit into plain replies.
    as_text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    if not as_text and not cut:
        as_text = "{}"
    return {"name": call["name"], "arguments": read_json(as_text, parameters[call["name"]])}
