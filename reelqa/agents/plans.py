"""MoReVQA's plans as validated values, and the grammars that keep a small planner within the question."""

import json
import re
from typing import Any, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from reelqa.agents import wording
from reelqa.errors import ModelError
from reelqa.models.protocols import Schema, closed_object
from reelqa.tools import Kit

QaType = Literal["why", "how", "what", "location", "counting", "other"]

_TYPE_WORDS = {
    "why": r"\bwhy\b|\breason|\bpurpose",
    "how": r"\bhow\b(?! many)",
    "what": r"\bwhat\b|\bwhich\b",
    "location": r"\bwhere\b|\bplace\b|\blocation\b",
    "counting": r"\bhow many\b|\bnumber of\b|\bcount\b",
}
TEXT_WORDS = re.compile(
    r"\b(?:writ(?:ten|ing)|printed|says?|reads?|text|words?|signs?|label|title|caption|logo|brand|name|number"
    r"|plate|slide|score|price|spell\w*)\b",
    re.IGNORECASE,
)
_LONGEST_COPIED = 200  # characters; a longer question costs too much to write out again


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid")


class EventPlan(Plan):
    trim: Literal["none", "beginning", "middle", "end"]
    conjunction: Literal["none", "before", "after", "while"]
    events: list[str] = Field(max_length=2)
    question: str
    qa_type: QaType
    require_ocr: bool


class GroundingPlan(Plan):
    localize: str | None
    verify_action: bool


class ReasoningPlan(Plan):
    questions: list[str] = Field(max_length=4)


P = TypeVar("P", bound=Plan)


def plan(kit: Kit, kind: type[P], prompt: str, grammar: Schema, **variables: Any) -> P:
    """Ask the LLM for a plan. A local one is held to `grammar`, and not asked if that leaves one choice."""
    constrained = kit.models.llm.local and kit.settings.morevqa.grammar
    if constrained and (only := _only_value(grammar)) is not None:
        text = json.dumps(only)
    else:
        schema = grammar if constrained else kind.model_json_schema()
        text = kit.think(kit.prompts.build(prompt, schema=schema, **variables)).text
    try:
        made = kind.model_validate_json(text)
    except ValidationError as error:
        raise ModelError(
            f"The LLM's {prompt} plan is not valid: {text[:200]!r}. Try a stronger --llm."
        ) from error
    kit.record("plan", made.model_dump(), **variables)
    return made


def event_grammar(question: str) -> Schema:
    """A trim or conjunction is allowed only if its words occur, and events are spans of the question."""
    types = [name for name, words in _TYPE_WORDS.items() if re.search(words, question, re.IGNORECASE)]
    rest = {
        "qa_type": [name for name in get_args(QaType) if name in types] or ["other"],
        "require_ocr": [False, True] if TEXT_WORDS.search(question) else [False],
    }
    readings = []
    for trim, text in dict.fromkeys([("none", wording.tidy(question)), wording.named_part(question)]):
        readings.append((trim, "none", [wording.event_of(text)], text))
        for cut in wording.clauses(text):
            readings.append((trim, cut.conjunction, [cut.anchor, wording.event_of(cut.main)], cut.main))
    if len(question) > _LONGEST_COPIED:
        readings, rest = readings[:1], {name: values[:1] for name, values in rest.items()}
    objects = [
        one_of_each(trim=[trim], conjunction=[conjunction], events=[events], question=[text], **rest)
        for trim, conjunction, events, text in readings
    ]
    return objects[0] if len(objects) == 1 else {"anyOf": objects}


def grounding_grammar(event: str) -> Schema:
    can_verify = [True, False] if wording.content_words(event) else [False]
    return one_of_each(localize=[*wording.things(event), None], verify_action=can_verify)


def reasoning_grammar() -> Schema:
    question = {"type": "string", "pattern": r"^(What|Where|Who|How|Which|Is|Are) [a-z ]{3,60}\?$"}
    return closed_object({"questions": {"type": "array", "items": question, "maxItems": 2}})


def one_of_each(**choices: list[Any]) -> Schema:
    return closed_object({name: {"enum": values} for name, values in choices.items()})


def _only_value(grammar: Schema) -> dict[str, Any] | None:
    choices = {name: rule.get("enum", ()) for name, rule in grammar.get("properties", {}).items()}
    if choices and all(len(values) == 1 for values in choices.values()):
        return {name: values[0] for name, values in choices.items()}
    return None
