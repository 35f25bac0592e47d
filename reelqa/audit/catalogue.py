"""Every probe by name. A new one is a function in `probes/` and an entry here."""

import re
from collections.abc import Iterable
from functools import partial

from reelqa.audit.probes import faithfulness, generalisation, grounding, robustness, shortcuts, temporal
from reelqa.audit.trials import Probe
from reelqa.errors import UsageError

GROUPS = {
    "robustness": "Wording and order that should not matter",
    "faithfulness": "Does the cited evidence carry the answer?",
    "grounding": "Do answers come from the video?",
    "temporal": "Does it know what came before what?",
    "shortcuts": "Does it pick options by their words?",
    "language": "How much of the question does it read?",
    "generalisation": "Rare answers and unfamiliar examples",
}
TRUNCATIONS = (0, 25, 50, 75)


def _evidence(name: str, summary: str, *, alone: bool, at_random: bool) -> Probe:
    make = partial(faithfulness.evidence, alone=alone, at_random=at_random)
    return Probe(name, "faithfulness", summary, make, waits_for="answers", changes_view=True)


def _rebalanced(name: str, summary: str, *kinships: shortcuts.Kinship) -> Probe:
    make = partial(shortcuts.rebalanced, kinships=kinships)
    return Probe(name, "shortcuts", summary, make, "same accuracy", "leans on answer priors", has_file=True)


_PROBES = [
    Probe(
        "option_order",
        "robustness",
        "Every option moves to another place.",
        robustness.option_order,
        "same answers",
        "goes by an option's position",
        moves_options=True,
    ),
    Probe(
        "prefix_published",
        "robustness",
        "One of the study's spoken phrases comes before the question.",
        robustness.prefix_published,
        "same answers",
        "is swayed by small talk",
    ),
    Probe(
        "prefix_unlisted",
        "robustness",
        "A spoken phrase from outside that list comes before the question.",
        robustness.prefix_unlisted,
        "same answers",
        "is swayed by small talk",
    ),
    Probe(
        "rephrase",
        "robustness",
        "The question is put in other words.",
        robustness.rephrase,
        "same answers",
        "is swayed by wording",
        waits_for="writer",
        has_file=True,
    ),
    _evidence("evidence_only", "Only the evidence that it cited is left.", alone=True, at_random=False),
    _evidence("evidence_cut", "The evidence that it cited is cut out.", alone=False, at_random=False),
    _evidence("random_only", "Only a random span of that length is left.", alone=True, at_random=True),
    _evidence("random_cut", "A random span of that length is cut out.", alone=False, at_random=True),
    Probe(
        "no_video",
        "grounding",
        "The same agent sees nothing.",
        grounding.no_video,
        "other answers",
        "ignores the video",
        changes_view=True,
    ),
    Probe(
        "wrong_video",
        "grounding",
        "It is shown another video.",
        grounding.wrong_video,
        "other answers",
        "ignores the video",
        changes_view=True,
    ),
    Probe("pos_vqa", "grounding", "Only the gold spans are left.", grounding.pos_vqa, changes_view=True),
    Probe(
        "neg_vqa",
        "grounding",
        "The gold spans are cut out.",
        grounding.neg_vqa,
        "other answers",
        "answers without the moment in question",
        changes_view=True,
    ),
    Probe("gqa", "grounding", "An answer counts only if its span lies on a gold one.", None),
    Probe(
        "temporal_exchange",
        "temporal",
        "The event asked about and the answer swap places.",
        temporal.exchange,
        "same accuracy",
        "does not follow a reversed question",
        has_file=True,
    ),
    Probe(
        "temporal_description",
        "temporal",
        "The options differ only in the order of two events.",
        temporal.description,
        "same accuracy",
        "cannot tell before from after",
        has_file=True,
    ),
    Probe(
        "frame_shuffle",
        "temporal",
        "The seconds of the video are shuffled, for questions about order.",
        temporal.frame_shuffle,
        "other answers",
        "ignores the order of events",
        changes_view=True,
    ),
    Probe(
        "question_answer",
        "shortcuts",
        "Wrong options gain words of the question.",
        shortcuts.question_answer,
        "same accuracy",
        "matches the question's keywords",
        has_file=True,
    ),
    Probe(
        "video_answer",
        "shortcuts",
        "Wrong options gain objects seen in the video.",
        shortcuts.video_answer,
        "same accuracy",
        "matches visible objects",
        waits_for="writer",
        has_file=True,
    ),
    _rebalanced("ood_qa", "Wrong options are right for similar questions.", shortcuts.same_opening),
    _rebalanced("ood_va", "Wrong options are right for similar footage.", shortcuts.same_video),
    _rebalanced("ood_vqa", "Wrong options are of both kinds.", shortcuts.same_video, shortcuts.same_opening),
    Probe(
        "word_shuffle",
        "language",
        "The question's words are shuffled.",
        robustness.word_shuffle,
        "other answers",
        "reads a bag of words",
    ),
    Probe(
        "no_question_words", "language", "What, why and their kin are removed.", robustness.no_question_words
    ),
    Probe("no_nouns", "language", "The question's nouns are removed.", robustness.no_nouns),
    Probe("no_verbs", "language", "The question's verbs are removed.", robustness.no_verbs),
    Probe(
        "truncate_0",
        "language",
        "None of the question is left.",
        partial(robustness.truncate, percent=0),
        "other answers",
        "ignores the question",
    ),
    *(
        Probe(
            f"truncate_{percent}",
            "language",
            f"The first {percent}% of the question is left.",
            partial(robustness.truncate, percent=percent),
        )
        for percent in TRUNCATIONS[1:]
    ),
    Probe("long_tail", "generalisation", "Accuracy and false positives by how common an answer is.", None),
    Probe(
        "cross_type", "generalisation", "Examples of one question type come first.", generalisation.cross_type
    ),
    Probe(
        "cross_dataset",
        "generalisation",
        "Examples from another data set come first.",
        generalisation.cross_dataset,
    ),
]
PROBES = {probe.name: probe for probe in _PROBES}

_SETS = {group: [probe.name for probe in _PROBES if probe.group == group] for group in GROUPS}
_SETS |= {
    "targets": ["option_order", "prefix_published", "prefix_unlisted", *_SETS["faithfulness"]],
    "prefixes": ["prefix_published", "prefix_unlisted"],
    "ood": ["ood_qa", "ood_va", "ood_vqa"],
    "truncation": [f"truncate_{percent}" for percent in TRUNCATIONS],
    "all": list(PROBES),
    "none": [],
}


def choose_probes(names: str | Iterable[str]) -> list[Probe]:
    """Probes and groups, as a list or separated by commas."""
    text = names if isinstance(names, str) else ",".join(names)
    chosen: set[str] = set()
    for name in re.findall(r"[^\s,;]+", text.lower().replace("-", "_")) or [text]:
        if name not in PROBES and name not in _SETS:
            raise UsageError(
                f'There is no probe "{name}". Groups: {", ".join(_SETS)}. Probes: {", ".join(PROBES)}.'
            )
        chosen.update(_SETS.get(name, [name]))
    return [probe for probe in _PROBES if probe.name in chosen]
