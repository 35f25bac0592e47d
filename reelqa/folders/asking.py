"""Answering from a shelf: choosing the videos, and joining what they say."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from reelqa.answer import Answer, Step
from reelqa.engine import run_agent
from reelqa.folders import indexer
from reelqa.folders.finder import Finder
from reelqa.folders.shelf import Entry, Shelf
from reelqa.video.view import View

_VIDEOS_TRIED = {"low": 1, "normal": 3, "high": 5}
_AS_GOOD = 0.95  # of the best match in the same source
_ABOUT_SEVERAL = re.compile(
    r"\b(which|what|all|every|each|how many)( of)?( the(se)?| my| our)? "
    r"(videos|clips|files|recordings|lectures|meetings|cameras)\b"
    r"|\b(every|each) (video|clip|file|recording)\b",
    re.IGNORECASE,
)


def ask(shelf: Shelf, question: str, options: Sequence[str], agent: str | None, indexed_only: bool) -> Answer:
    """Videos are tried, best first, until one gives a grounded answer; then also those that match as well."""
    is_about_several = bool(_ABOUT_SEVERAL.search(question)) and not options
    most = _VIDEOS_TRIED[shelf.engine.settings.effort] * (2 if is_about_several else 1)
    ranked, trace = _ranked(shelf, question, indexed_only, most)
    answers: list[Answer] = []
    views: list[View] = []
    for entry, is_as_good in ranked[:most]:
        if any(answer.grounded for answer in answers) and not (is_as_good or is_about_several):
            continue
        with shelf.skipping(entry.name, is_last=not answers and entry is ranked[:most][-1][0]):
            kit = shelf.open(entry)
            span = indexer.searched_span(shelf, entry, indexed_only)
            kit = replace(kit, view=kit.view.only([span] if span else []))
            with closing(kit.view):
                answer = run_agent(kit, question, options, agent)
            answers.append(answer.model_copy(update={"evidence": list(map(entry.dated, answer.evidence))}))
            views.append(kit.view)
    joined = _joined(answers, is_about_several and len(ranked) > 1)
    joined.trace = [*trace, *(step for answer in answers for step in answer.trace)]
    joined.usage, joined.coverage = answers[-1].usage, indexer.coverage(shelf, indexed_only)
    return joined.citing(views)


def _ranked(
    shelf: Shelf, question: str, indexed_only: bool, most: int
) -> tuple[list[tuple[Entry, bool]], list[Step]]:
    """Each likely video, and whether it matches about as well as the best."""
    if indexed_only or len(shelf.entries) > 1:
        indexer.prepare(shelf, indexer.SOURCES, indexed_only)
    if len(shelf.entries) == 1:
        return [(entry, True) for entry in shelf], []
    # Not captions: they depend on what was asked before, and an answer must not.
    matches = Finder(shelf, question, indexed_only).matches(indexer.SOURCES, 1, most)
    as_good: dict[str, bool] = {}
    for match in matches:
        is_close = match.source == matches[0].source and match.strength >= _AS_GOOD * matches[0].strength
        as_good[match.kit.view.name] = as_good.get(match.kit.view.name, False) or is_close
    names = list(as_good) or [
        entry.name for entry in shelf if indexer.searched_span(shelf, entry, indexed_only)
    ]
    step = Step(stage="choose", summary=f"{', '.join(names[:most])} of {len(shelf.entries)} videos")
    shelf.report(step)
    return [(shelf.entries[name], as_good.get(name, False)) for name in names], [step]


def _joined(answers: Sequence[Answer], is_about_several: bool) -> Answer:
    grounded = [answer for answer in answers if answer.grounded and answer.evidence]
    if not grounded:
        return answers[0]
    text = grounded[0].answer
    if is_about_several:
        text = "\n".join(f"{answer.evidence[0].video}: {answer.answer}" for answer in grounded)
    else:  # only what supports this answer is evidence for it
        grounded = [answer for answer in grounded if _words(answer.answer) == _words(text)]
    evidence = [item for answer in grounded for item in answer.evidence]
    return grounded[0].model_copy(update={"answer": text, "evidence": evidence})


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
