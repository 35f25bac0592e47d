"""The parse stage: what kind of answer is wanted, and what to search for."""

import re
from dataclasses import replace

from reelqa.agents import plans, wording
from reelqa.agents.small_talk import without_lead_in
from reelqa.agents.witness.inquiry import SOURCES, Inquiry, Intent
from reelqa.memory.working import Update, WorkingMemory
from reelqa.tools import Kit


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_WHEN = _pattern(
    r"^(?:when|at what (?:time|point|moment)|(?:in )?which (?:moment|part of the video))\s+"
    r"(?:does this happen\W+|(?:do|does|did|is|are|was|were|can)\s+(?:we see\s+)?)"
    r"|^(?:find|show me)\s+(?:the moment\s+)?(?:when|where)\s+"
    rf"|^when\s+(?!.*(?:,|{wording.QUESTION_WORD.pattern}))"  # as in "Tell me when the dog barks"
)
_OCCURRENCES = _pattern(
    r"^(?:how (?:many times|often)\s+\w+|.*?\b(?:every|each) time\s+(?:that\s+)?|.*?\ball the times\s+)"
)
_BEFORE_OR_AFTER = _pattern(r"^\w+\s+(.+?)\s+(?:before or after|after or before)\s+(.+)$")
_FIRST_OR_LAST = _pattern(r"^(?:which|what)\b.*?\b(?:first|last|earlier|later)\b(?:\W+(.+?),?\s+or\s+(.+))?$")
_VISUAL = _pattern(
    r"\b(?:colou?r|wear|hold|carr[yi]|look|see|show|visible|appear|happen|doing|mov|walk|stand|sit|scene|where)"
    r"|\b(?:do|does|did)\b.*\bdo\b"
)
_SURFACE = r"(?:sign|label|slide|screen|board|banner|poster|shirt|note|title|caption|text|plate|logo)s?"
_INTENTS: dict[Intent, re.Pattern[str]] = {
    "text": _pattern(
        rf"\b(?:written|printed|spelled|on.screen|licen[cs]e plate|{_SURFACE} (?:says?|reads?)"
        r"|(?:the|a|which|what) (?:slides?(?= (?:shows?|lists?|about))|title|heading|text))\b"
    ),
    "speech": _pattern(
        r"\b(?:say|says|said|saying|tell(?! me)|tells|told|mention\w*|discuss\w*|announce\w*|according to"
        r"|(?:talk|speak|spoke|ask)\w* (?:about|for)|explain(?:s|ed))\b"
    ),
    "count": _pattern(r"^how many\b"),
    "whole": _pattern(
        r"\b(?:summar\w+|overall|overarching|throughout|whole video|entire video|video (?:is )?about"
        r"|(?:main|primary) (?:goal|purpose|objective|theme|topic|idea|activity|task|steps)"
        r"|(?:order|sequence) of|describe (?:the|this) (?:video|clip)"
        r"|what happens in (?:the|this) (?:video|clip)$)"
    ),
}


def parse(memory: WorkingMemory, kit: Kit) -> Update:
    asked = without_lead_in(memory.asked)
    part, question = wording.named_part(asked)
    inquiry, conjunction = _about_time(question, memory.options), "none"
    if inquiry and inquiry.intent == "when" and "the middle" in asked and "video" not in asked:
        part = "none"  # in a described event, "in the middle" is a place
    if inquiry is None:
        cut = next(iter(wording.clauses(question)), wording.Clauses(question, "none", ""))
        intent: Intent = next((name for name, words in _INTENTS.items() if words.search(cut.main)), "moment")
        inquiry = Inquiry(intent, wording.event_of(cut.main), anchor=cut.anchor)
        if intent == "whole":
            inquiry = replace(inquiry, anchor="")
        elif kit.models.llm.local:
            conjunction = cut.conjunction
        else:
            plan = plans.plan(kit, plans.EventPlan, "parse", {}, question=memory.asked)
            events = [event for event in plan.events if event.strip()] or [inquiry.subject]
            part, conjunction = plan.trim, plan.conjunction
            intent = "text" if plan.require_ocr and intent == "moment" else intent
            inquiry = Inquiry(intent, events[-1], anchor=events[0] if conjunction != "none" else "")
    if not kit.settings.witness.time_cues:
        part, conjunction = "none", "none"
    event = inquiry.subject if inquiry.intent == "when" else inquiry.anchor
    inquiry = replace(
        inquiry,
        part=part,
        source=next((source for source in SOURCES if _INTENTS[source].search(event)), None),
        is_visual=bool(_VISUAL.search(question)) and inquiry.intent not in SOURCES,
        allowed=kit.view.extent,
        scope=kit.view.extent,
    )
    summary = f"{inquiry.intent} {inquiry.subject!r}"
    summary += f", {conjunction} {inquiry.anchor!r}" if conjunction != "none" else ""
    summary += f", at the {part}" if part != "none" else ""
    update = {"question": question, "conjunction": conjunction, "scratch": inquiry, "summary": summary}
    # Small talk sways a small model. A capable one may as well read all that the user wrote.
    return {**update, "asked": asked} if kit.viewer.local else update


def _about_time(question: str, options: tuple[str, ...]) -> Inquiry | None:
    """Questions that the timeline answers by itself."""
    if found := _OCCURRENCES.match(question):
        return None if options else Inquiry("occurrences", wording.tidy(question[found.end() :]) or question)
    if not options and (found := _WHEN.match(question)):
        return Inquiry("when", wording.tidy(question[found.end() :]) or question)
    if found := _BEFORE_OR_AFTER.match(question):
        events = tuple(re.sub(r"\s+(?:happen|occur|come|appear|shown|seen)$", "", e) for e in found.groups())
        return Inquiry("order", events[0], events=events)
    if (found := _FIRST_OR_LAST.match(question)) and re.search(
        r"\b(?:happen|come|came|occur|appear|show)", question
    ):
        events = options or (found.groups() if found[1] else ())
        return Inquiry("order", events[0], events=tuple(events)) if events else None
    return None
