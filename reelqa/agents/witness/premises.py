"""Whether the things that a question takes for granted are in the video."""

import re

from reelqa.agents import wording
from reelqa.agents.witness.inquiry import Inquiry, overview_frames
from reelqa.tools import Kit, retrieve
from reelqa.tools.asking import YES_NO, yes_odds

_MOST_THINGS = 4
_CLEARLY_THERE = 1.5  # log-odds; a second chance needs more than a bare yes
_CLEARLY_NOT = -1.0
_YES_OR_NO_QUESTION = re.compile(r"(?:is|are|was|were|do|does|did|has|have|can)\b", re.IGNORECASE)


def absent_things(kit: Kit, question: str, inquiry: Inquiry) -> tuple[str, ...]:
    """A served model is not asked here: it says so when it answers, which saves sending the frames twice."""
    if not (kit.viewer.local and kit.has_pixels and kit.settings.witness.verification):
        return ()
    if inquiry.intent == "when" and inquiry.finding and (inquiry.finding.support or 0) > _CLEARLY_NOT:
        return ()  # the event itself was checked, which says more than a doubt about one of its words
    things = wording.things(question)[:_MOST_THINGS]
    if _YES_OR_NO_QUESTION.match(
        question
    ):  # "Is the man holding a cup?" assumes the man, and asks about the cup
        things = [thing for thing in things[:1] if f"the {thing}" in question.lower()]
    anchor_frames = inquiry.anchor_finding.frames if inquiry.anchor_finding else ()
    overview = kit.show_timed(sorted({*overview_frames(kit, inquiry), *anchor_frames}))
    replies = kit.look(
        [kit.prompts.build("is_there", overview, choices=YES_NO, thing=thing) for thing in things]
    )
    odds = {thing: yes_odds(reply) for thing, reply in zip(things, replies, strict=True)}
    if odds:
        kit.record("is_there", {thing: round(value, 2) for thing, value in odds.items()})
    return tuple(thing for thing in things if odds[thing] < 0 and not _is_glimpsed(kit, thing))


def _is_glimpsed(kit: Kit, thing: str) -> bool:
    """Something that shows briefly can fall between the overview's frames."""
    frames = [hit.frame for hit in retrieve(kit, thing, 2)]
    prompts = [
        kit.prompts.build("is_there", [kit.show(frame)], choices=YES_NO, thing=thing) for frame in frames
    ]
    odds = [round(yes_odds(reply), 2) for reply in kit.look(prompts)]
    kit.record("is_there", odds, thing=thing, frames=[frame.index for frame in frames])
    return any(value > _CLEARLY_THERE for value in odds)
