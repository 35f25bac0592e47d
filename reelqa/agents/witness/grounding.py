"""The ground stage: where in the video to look, and whether what the question assumes is there at all."""

from dataclasses import replace

from reelqa.agents.answering import padded
from reelqa.agents.witness import counting
from reelqa.agents.witness.inquiry import Finding, Inquiry, budget_of, inquiry_of, is_timed, overview_frames
from reelqa.agents.witness.locating import around, locate, occurrences, window_for
from reelqa.agents.witness.overview import best_shot, survey
from reelqa.agents.witness.premises import absent_things
from reelqa.agents.witness.words import consult_in_turn, first_sources, worded_anchor
from reelqa.memory.working import Update, WorkingMemory
from reelqa.spans import Span, clock
from reelqa.tools import Kit
from reelqa.tools.indexing import is_long
from reelqa.video.view import spread

_NEXT_S = (3.0, 10.0)  # the least and the most time that "after" and "before" reach from their event
_COUNTED_FRAMES = 4
_MOST_LOCATED = 4  # events, within the 64 images that a question may send a server


def ground(memory: WorkingMemory, kit: Kit) -> Update:
    inquiry = inquiry_of(memory)
    if not kit.view.samples:
        return {"scratch": replace(inquiry, missing=(inquiry.subject,)), "summary": "there is nothing to see"}
    inquiry = replace(inquiry, searched=(inquiry.anchor or inquiry.subject,))
    inquiry = consult_in_turn(memory, kit, inquiry, first_sources(memory, kit))
    is_about_speech = inquiry.intent == "speech" or (inquiry.intent, inquiry.source) == ("when", "speech")
    if is_about_speech and not (memory.options or inquiry.passages):
        inquiry = replace(inquiry, missing=(inquiry.subject,))
    is_quoted = inquiry.passages and kit.viewer.local and not memory.options
    if not (inquiry.missing or is_quoted):
        inquiry = _FINDERS.get(inquiry.intent, _find_moment)(memory, kit, inquiry)
    if not (memory.options or inquiry.passages or inquiry.missing or inquiry.intent == "whole"):
        inquiry = replace(inquiry, missing=absent_things(kit, memory.question, inquiry))
    if inquiry.missing and not inquiry.is_visual:  # what cannot be seen may still be said or written
        inquiry = consult_in_turn(memory, kit, inquiry, ["speech", "text"])
    return {"scratch": inquiry, "summary": _summary(inquiry)}


def _find_moment(memory: WorkingMemory, kit: Kit, inquiry: Inquiry) -> Inquiry:
    conjunction = memory.conjunction
    cue = inquiry.part if inquiry.part != "none" else conjunction
    phrase = (inquiry.anchor or inquiry.subject) if kit.has_pixels else memory.question
    if finding := worded_anchor(kit, inquiry):
        scope = around(sum(finding.span) / 2, inquiry.allowed)
    else:
        scope = window_for(kit, phrase, inquiry.allowed, inquiry.part)
        finding = locate(kit, phrase, scope, cue, exact=inquiry.intent == "when", options=memory.options)
    inquiry = replace(inquiry, scope=scope, finding=finding)
    if finding is None or conjunction == "none" or not kit.has_pixels:
        return inquiry
    (start, end), closeups = finding.span, budget_of(kit).closeups
    if conjunction == "while":
        return replace(inquiry, scope=finding.span, allowed=finding.span) if finding.distinct else inquiry
    reach = min(max(end - start, _NEXT_S[0]), _NEXT_S[1])
    side: Span = (end, scope[1]) if conjunction == "after" else (scope[0], start)
    if finding.distinct and kit.view.frames(within=side) and side[1] - side[0] >= 1:
        # The event is certain, so the other side of it is hidden: a model mixes up the two.
        span = (
            (end, min(side[1], end + reach))
            if conjunction == "after"
            else (max(side[0], start - reach), start)
        )
        inquiry = replace(inquiry, scope=side, allowed=side, anchor_finding=finding)
    elif conjunction == "after":  # its edges are vague, so what follows may have begun within it
        span = (start + (end - start) / 3, min(scope[1], end + _NEXT_S[0]))
    else:
        span = (max(scope[0], start - _NEXT_S[0]), end - (end - start) / 3)
    frames = tuple(spread(kit.view.frames(within=span), closeups))
    return replace(
        inquiry, finding=Finding(span, frames, f"{conjunction} {inquiry.anchor}") if frames else finding
    )


def _find_whole(memory: WorkingMemory, kit: Kit, inquiry: Inquiry) -> Inquiry:
    if surveyed := survey(kit, inquiry):
        return surveyed
    frames = overview_frames(kit, inquiry)
    return replace(inquiry, finding=Finding(inquiry.scope, tuple(frames), "the whole video"))


def _find_order(memory: WorkingMemory, kit: Kit, inquiry: Inquiry) -> Inquiry:
    is_dear = is_long(kit.view) and not kit.viewer.local  # each image is paid for
    inquiry = replace(inquiry, finished=is_dear)
    if is_dear and len(inquiry.events) > _MOST_LOCATED:
        findings = [best_shot(kit, event, inquiry.allowed) for event in inquiry.events]
    else:
        findings = [locate(kit, event, window_for(kit, event, inquiry.allowed)) for event in inquiry.events]
    found = tuple(finding for finding in findings if finding)
    return (
        replace(inquiry, occurrences=found, finding=found[0], searched=inquiry.events)
        if all(findings)
        else inquiry
    )


def _find_occurrences(memory: WorkingMemory, kit: Kit, inquiry: Inquiry) -> Inquiry:
    found = tuple(occurrences(kit, inquiry.subject, inquiry.allowed))
    return (
        replace(inquiry, occurrences=found, finding=found[0])
        if found
        else replace(inquiry, missing=(inquiry.subject,))
    )


def _find_count(memory: WorkingMemory, kit: Kit, inquiry: Inquiry) -> Inquiry:
    inquiry = _find_moment(memory, kit, inquiry)
    label = counting.counted_thing(memory.question)
    if not (label and kit.has_pixels and kit.settings.witness.count_with_detector and inquiry.finding):
        return inquiry
    frames = kit.view.uniform(_COUNTED_FRAMES, inquiry.finding.span if is_timed(memory) else inquiry.scope)
    if (counted := counting.count(kit, label, frames)) is None:
        return replace(inquiry, missing=absent_things(kit, f"the {label}", inquiry))
    frame, boxes = counted
    finding = Finding(padded(kit, [frame]), (frame,), f"{len(boxes)} boxes for {label}")
    return replace(inquiry, finding=finding, counted=len(boxes), boxes=tuple(boxes))


_FINDERS = {
    "whole": _find_whole,
    "order": _find_order,
    "occurrences": _find_occurrences,
    "count": _find_count,
}


def _summary(inquiry: Inquiry) -> str:
    if inquiry.missing:
        return f"no sign of {', '.join(inquiry.missing)}"
    spans = [passage.span for passage, _ in inquiry.passages]
    spans += [found.span for found in inquiry.occurrences or [inquiry.finding] if found]
    return ", ".join(f"{clock(start)}-{clock(end)}" for start, end in spans) or "nothing found"
