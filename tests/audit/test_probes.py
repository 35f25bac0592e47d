"""The questions that probes generate, and the published ones that take their place."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelqa.audit.catalogue import PROBES
from reelqa.audit.pairing import Pairing
from reelqa.audit.sights import Sight
from reelqa.audit.study import Study, folder_beside
from reelqa.audit.trials import Material, NotApplicable
from reelqa.engine import Engine
from reelqa.errors import DataError
from reelqa.evals.datasets import get_dataset
from reelqa.evals.items import Item, Prediction
from reelqa.evals.metrics.intervals import Sample
from reelqa.evals.run_folder import Run
from reelqa.evals.scoring import score_items
from reelqa.video.view import View
from tests.scripted_models import ScriptedChat

OPTIONS = ("wave", "sit down", "open the door", "laugh", "run away")
ASKED = "what did the girl do after the old man dropped his hat at the end of the video?"


def item(question=ASKED, options=OPTIONS, id="1", video="v", gold=1):
    return Item(id, video, question, "choice", options, gold)


def material(*items, seed=0, limit=None, folder=None, engine=None):
    view = View.of_captions("v", ["a kite"] * 20)
    return Material(engine, items, lambda _: view, limit, seed, Study(folder, items))


def changed(probe, *items, **keywords):
    return PROBES[probe].make(material(*items or [item()], **keywords)).items[0]


@pytest.mark.parametrize(
    ("question", "exchanged", "answer"),
    [
        (ASKED, "what did the old man do before the girl sit down at the end of the video?", "drop his hat"),
        (
            "What does the boy do before kicking the ball?",
            "What does the boy do after the boy sit down?",
            "kick the ball",
        ),
    ],
)
def test_exchange_swaps_the_event_and_the_answer(question, exchanged, answer):
    new = changed("temporal_exchange", item(question))
    assert (new.question, new.options) == (exchanged, ("wave", answer, *OPTIONS[2:]))


def test_description_options_differ_only_in_order():
    new, clause = changed("temporal_description"), "the old man dropped his hat"
    assert new.question == "what did the girl do at the end of the video?"
    assert new.options[new.gold_option] == f"sit down after {clause}"
    links = {f"sit down {link} {clause}" for link in ("after", "before", "prior to", "when")}
    assert set(new.options) == links | {f"{clause} after sit down"}


@pytest.mark.parametrize(
    ("probe", "question"),
    [
        ("no_question_words", "did the dog chase a red ball?"),
        ("no_nouns", "Why did the chase a red?"),
        ("no_verbs", "Why the dog a red ball?"),
        ("truncate_50", "Why did the dog"),
        ("truncate_0", "Answer."),
    ],
)
def test_words_are_removed(probe, question):
    assert changed(probe, item("Why did the dog chase a red ball?")).question == question


@given(st.integers(0, 1000), st.integers(2, 5))
def test_every_option_moves_and_the_gold_one_is_followed(seed, count):
    new = changed("option_order", item(options=OPTIONS[:count]), seed=seed)
    assert sorted(new.options) == sorted(OPTIONS[:count]) and new.options[new.gold_option] == "sit down"
    assert all(text != OPTIONS[place] for place, text in enumerate(new.options))


def test_options_that_name_positions_are_not_reordered():
    with pytest.raises(NotApplicable):
        changed("option_order", item(options=("red", "blue", "Both A and B")))


def test_a_change_depends_on_the_seed_but_not_on_the_other_questions():
    many = [item(id=str(number)) for number in range(9)]
    few, more = (PROBES["word_shuffle"].make(material(*many, limit=limit)).items for limit in (3, 9))
    assert few == more[:3] and changed("word_shuffle", few[0]._replace(question=ASKED)) == few[0]
    assert changed("word_shuffle", seed=1) != changed("word_shuffle", seed=2)
    assert sorted(few[0].question.split()) == sorted(ASKED.rstrip("?").split())


def test_short_cuts_edit_only_the_wrong_options():
    for probe, nouns in (("question_answer", {"girl", "man", "hat"}), ("video_answer", {"kite"})):
        options = list(changed(probe, engine=Engine(model=ScriptedChat(None))).options)
        assert options.pop(1) == "sit down" and {text.split()[-1] for text in options} <= nouns


def test_rebalanced_options_are_right_answers_of_related_questions():
    answers = {"a": "jump", "b": "eat soup", "c": "sing", "d": "eating the soup"}
    items = [item(options=("x", text), id=id_, video=f"v{id_ == 'c'}") for id_, text in answers.items()]
    new = {made.id: made.options for made in PROBES["ood_va"].make(material(*items)).items}
    assert new["b"] == ("jump", "eat soup") and "c" not in new


@pytest.mark.parametrize(
    "reply", [ASKED.capitalize(), "She sat down.", "What did the girl do before the old man dropped his hat?"]
)
def test_a_rewording_that_copies_answers_or_reverses_is_dropped(reply):
    with pytest.raises(NotApplicable, match="--writer"):
        changed("rephrase", engine=Engine(model=ScriptedChat(lambda prompt: reply)))


def test_faithfulness_takes_short_evidence_and_a_control_of_equal_length():
    given = material(*(item(id=id_) for id_ in ("short", "long", "none")))
    spans = {"short": ((2, 5), (4, 6), (18, 25)), "long": ((0, 6), (8, 12)), "none": ()}
    given.answers = {id_: Prediction(0, cited) for id_, cited in spans.items()}
    trials = {name: probe.make(given) for name, probe in PROBES.items() if probe.group == "faithfulness"}
    assert {(len(trial.items), trial.considered) for trial in trials.values()} == {(1, 3)}
    only, cut, random_only, random_cut = (Sight.of(trial.items[0]) for trial in trials.values())
    assert only.only == cut.without == [[2, 6], [18, 20]]
    [[start, end]] = random_only.only
    assert random_cut.without == [[start, end]] and end - start == pytest.approx(6) and 0 <= start <= 14


def test_a_few_equal_changes_do_not_give_a_narrow_interval():
    few, many = (Sample([str(video) for video in range(n)]).change([0] * n) for n in (5, 500))
    assert few.high > 40 and 0 < many.high < 1


def test_next_ood_is_scored_by_class_and_serves_as_a_probe(tmp_path):
    rows = [f"v,what is it,0,{qid},DO,a,b,c,d,e,{kind}" for qid, kind in enumerate(["dog_1", "dog_2", "cat"])]
    header = "video,question,answer,qid,type,a0,a1,a2,a3,a4,object"
    (tmp_path / "test_VA_N1.csv").write_text("\n".join([header, *rows]))
    dataset = get_dataset("NExT-OOD")
    items = dataset.load(tmp_path)
    scores = score_items(dataset, items, {"v_2": Prediction(0)}).metrics
    assert (round(scores["acc_qa"].value), scores["acc_class_mean"].value) == (33, 50)

    (tmp_path / "test_QA.csv").write_text("\n".join([header, rows[0], rows[0].replace(",e,", ",f,")]))
    assert [each.id for each in dataset.load(tmp_path, "test_qa")] == ["v_0", "v_0_2"]

    ours = item(id="v_1")
    trial = material(ours, folder=tmp_path).published("ood_va")
    assert (trial.originals, trial.items) == ((ours,), (items[1],))
    with pytest.raises(DataError, match="no published probe file"):
        Study(tmp_path / "absent", [ours])


def test_published_rows_give_the_golden_figures(shared):
    annotations, golden = shared / "benchmarks/annotations", shared / "benchmarks/golden"
    cases = {case["name"]: case for case in json.loads((golden / "expected.json").read_text())["cases"]}
    questions = get_dataset("nextqa").load(annotations / "nextqa", "val")
    given = material(*questions, folder=folder_beside(annotations / "nextqa"))

    def run(items, predictions):
        rows = map(json.loads, (golden / predictions).read_text().splitlines())
        blank = {"status": "answered", "answer": "", "evidence": []}
        return Run(
            golden, {"dataset": "nextqa"}, items, {r["id"]: blank | {"choice": r["answer"]} for r in rows}
        )

    for probe in ("temporal_exchange", "video_answer"):
        case, trial = cases[f"probe_{probe}"], given.published(probe)
        before, after = (
            run(trial.originals, case["original_predictions"]),
            run(trial.items, case["predictions"]),
        )
        change = Pairing(before, after).change()
        expected = [case["expected"][name] for name in ("acc_qa_original", "acc_qa", "flip_rate")]
        assert [change.before.value, change.after.value, change.flip_rate.value] == pytest.approx(
            expected, abs=0.01
        )
        assert change.flip_rate.n == case["n"]


def test_a_few_shared_videos_do_not_call_for_the_published_rows(shared):
    questions = get_dataset("custom").load(shared / "data/choice.jsonl")
    given = material(*questions, folder=shared / "benchmarks/annotations/probes")
    assert given.published("rephrase") is None and len(given.study.prefixes) == 25
