"""Agents that read the coloured videos of `colour_story` directly: one sound, and four with a known flaw."""

import re
from itertools import groupby

from reelqa.agents.answering import cite
from reelqa.graphs.wiring import chain
from tests.scripted_models import colour_of, colours_in

_ASKED = re.compile(r"\bdo (before|after) (?:it|the screen) turn(?:ed)? (\w+)")
_STATED = re.compile(r" (before|after|prior to|posterior to|when) ")
_STEPS = {"after": 1, "posterior to": 1, "before": -1, "prior to": -1, "when": 0}


def _scenes(kit):
    seen = [(colour_of(kit.view.image(frame)), frame) for frame in kit.view.samples]
    return [(colour, [frame for _, frame in run]) for colour, run in groupby(seen, lambda pair: pair[0])]


def _choose(memory, option):
    return {"answer": option, "choice": memory.options.index(option)}


def reason(memory, kit):
    scenes = _scenes(kit)
    place = {colour: number for number, (colour, _) in enumerate(scenes)}
    asked = _ASKED.search(memory.asked)
    for option in memory.options:
        link = _STATED.search(option) or asked
        colours = colours_in(option) + ([asked[2]] if asked else [])
        if link and len(colours) == 2 and set(colours) <= set(place):
            event, anchor = (place[colour] for colour in colours)
            if event - anchor == _STEPS[link[1]]:
                frames = sorted(scenes[event][1] + scenes[anchor][1])
                span = (frames[0].time_s - 0.5, frames[-1].time_s + 0.5)
                return _choose(memory, option) | {"evidence": [cite(kit, span, frames, 1.0)]}
    return _choose(memory, min(memory.options))


def guess(memory, kit):
    return _choose(memory, max(memory.options))


def count_frames(memory, kit):
    seen = [colour for colour, frames in _scenes(kit) for _ in frames]
    return _choose(memory, max(memory.options, key=lambda text: (seen.count(colours_in(text)[0]), text)))


def match_keywords(memory, kit):
    echoes = [text for text in memory.options if set(text.split()[1:]) & set(memory.asked.split())]
    return _choose(memory, min(echoes)) if echoes else reason(memory, kit)


def pick_first(memory, kit):
    return _choose(memory, memory.options[0])


def cite_the_end(memory, kit):
    last = kit.view.samples[-1]
    evidence = cite(kit, (last.time_s - 0.5, last.time_s + 0.5), [last], 1.0)
    return reason(memory, kit) | {"evidence": [evidence]}


SOUND = chain(reason)
IGNORES_VIDEO = chain(guess)
IGNORES_ORDER = chain(count_frames)
MATCHES_KEYWORDS = chain(match_keywords)
PICKS_FIRST = chain(pick_first)
CITES_ANYTHING = chain(cite_the_end)
