"""Choosing work, adding to an audit, and resuming it."""

import json
import subprocess

import pytest

from reelqa.audit.catalogue import choose_probes
from reelqa.audit.running import prepare
from reelqa.errors import BudgetError, UsageError
from reelqa.evals.run_folder import Run
from tests.audit.colour_story import audit_story, only_agent, write_or_see
from tests.evals.colour_runs import read_rows, write_rows
from tests.scripted_cli import COMMAND
from tests.scripted_models import ScriptedChat, colour_models


def test_probes_are_chosen_by_name_or_group_as_people_type_them():
    names = [probe.name for probe in choose_probes(["Option-Order, ood", "ood_qa"])]
    assert names == ["option_order", "ood_qa", "ood_va", "ood_vqa"]
    with pytest.raises(UsageError, match=r'no probe "shufle".*frame_shuffle'):
        choose_probes("shufle")


def test_other_probes_limits_and_agents_add_to_the_folder(story, tmp_path):
    audit_story(story, tmp_path, "direct", "option_order", limit=2)
    first = (tmp_path / "runs/direct/original/answers.jsonl").read_text().splitlines()
    audit_story(story, tmp_path, "direct", "no_video", limit=4)
    audit_story(story, tmp_path, "direct", "no_video", limit=1)
    result = audit_story(story, tmp_path, "SOUND", "option_order", limit=3, effort="high")

    sizes = {name: {p: r.n for p, r in agent.probes.items()} for name, agent in result.agents.items()}
    assert list(sizes.values()) == [{"option_order": 2, "no_video": 4}, {"option_order": 3}]
    assert all(r.blind for agent in result.agents.values() for r in agent.probes.values())
    assert set(first) < set((tmp_path / "runs/direct/original/answers.jsonl").read_text().splitlines())
    assert Run.load(tmp_path / "runs/direct/no_video").scores.counts["n"] == 4
    assert json.loads((tmp_path / "audit.json").read_text()) == result.model_dump(mode="json")


def test_a_stopped_audit_reports_what_it_has_and_resumes_to_the_same_result(story, tmp_path):
    def run(out, **keywords):
        model = ScriptedChat(write_or_see)
        home = tmp_path / f"home {len(list(tmp_path.iterdir()))}{len(keywords)}"
        return audit_story(
            story, out, "direct", "option_order", limit=4, model=model, home=home, **keywords
        ), model

    with pytest.raises(BudgetError):
        run(tmp_path / "stopped", max_run_calls=15)
    partial = json.loads((tmp_path / "stopped/audit.json").read_text())["agents"]["direct"]
    assert partial["probes"]["option_order"]["n_pending"] > 0

    (resumed, few), (whole, many) = run(tmp_path / "stopped"), run(tmp_path / "whole")
    assert resumed == whole
    assert 0 < len(few.prompts) < len(many.prompts) - 10


def test_other_conditions_are_refused_and_nothing_is_lost(story, tmp_path):
    out = tmp_path / "out"
    before = audit_story(story, out, "direct", "no_video", limit=2)
    fewer = write_rows(tmp_path / "fewer.jsonl", read_rows(story / "questions.jsonl")[1:])
    for keywords, message in [
        ({"seed": 1}, "differs in its seed"),
        ({"questions": fewer}, "differs in its questions"),
        ({"model": ScriptedChat(write_or_see, id="other")}, "was scripted and is now other"),
    ]:
        with pytest.raises(UsageError, match=message):
            audit_story(story, out, "direct", "option_order", limit=2, **keywords)
    with pytest.raises(UsageError, match="holds other files"):
        audit_story(story, tmp_path, "direct", "no_video")
    assert audit_story(story, out, "direct", "none") == before


def test_a_probe_asks_only_what_it_changes_and_says_why_it_is_skipped(story, tmp_path):
    rows = [{"video": "v0", "question": text} for text in ("What comes first?", "Is it red?", "Is it blue?")]
    questions = write_rows(tmp_path / "unlabelled.jsonl", rows)
    probes = "frame_shuffle,option_order,wrong_video,neg_vqa,prefix_published,shortcuts,cross_dataset"
    agent = only_agent(audit_story(story, tmp_path / "out", "direct", probes, questions))

    shuffle = agent.probes.pop("frame_shuffle")
    assert (shuffle.n, shuffle.n_considered, shuffle.agent.after) == (1, 3, None)
    assert len(agent.probes) == 10 and all(result.skipped for result in agent.probes.values())
    assert "one video" in agent.probes["wrong_video"].skipped
    assert "--published" in agent.probes["prefix_published"].skipped


def test_failed_questions_give_no_verdict(story, tmp_path):
    def fail_when_blind(prompt):
        if not prompt.pictures:
            raise ValueError(prompt.parts[-1])
        return write_or_see(prompt)

    model = ScriptedChat(fail_when_blind)
    result = only_agent(audit_story(story, tmp_path, "direct", "no_video", model=model)).probes
    assert (result["no_video"].n_failed, result["no_video"].verdict) == (12, "unclear")
    assert result["no_video"].flips == []


def test_the_estimate_calls_no_model_and_writes_nothing(story, tmp_path):
    def estimate():
        keywords = {"videos": story, "out": tmp_path / "out", "agent": "direct", "limit": 3} | models
        return prepare("custom", story / "questions.jsonl", probes="rephrase,no_video", **keywords).estimate()

    models = colour_models()
    assert estimate().questions == 3 * 3 + 3 * 2  # the agent three times, the blind baseline twice
    assert not models["model"].prompts and not (tmp_path / "out").exists()
    audit_story(story, tmp_path / "out", "direct", "no_video", limit=3)
    assert estimate().questions == 3 + 3


def test_examples_reach_the_model_and_never_come_from_a_tested_video(story, tmp_path):
    foreign = write_rows(
        tmp_path / "other.jsonl", [{"video": "x", "question": "Who sings?", "answer": "a bird"}]
    )
    model = ScriptedChat(write_or_see)
    keywords = {"model": model, "limit": 2, "examples": f"custom={foreign}"}
    agent = only_agent(audit_story(story, tmp_path / "out", "direct", "cross_type,cross_dataset", **keywords))

    assert list(agent.probes) == ["cross_type.C", "cross_type.T", "cross_type.mixed", "cross_dataset"]
    assert all(result.by_type and not result.notes for result in agent.probes.values())
    turns = {prompt.examples for prompt in model.prompts if prompt.pictures and prompt.choices}
    assert sorted(map(len, turns)) == [0, 1, 3, 3, 3]
    assert any("Who sings?" in asked and reply == "a bird" for shown in turns for asked, reply in shown)
    run = Run.load(tmp_path / "out/runs/direct/cross_type.T")
    assert {int(id_[1:]) % 2 for id_ in run.record["examples"]} == {0}
    assert set(run.record["examples"]).isdisjoint(item.id for item in run.items)


def test_the_long_tail_shows_a_common_answer_given_wrongly(story, tmp_path):
    answers = ["cat"] * 3 + ["dog"] * 2 + ["eel"]
    rows = [{"video": "v0", "question": f"Who is number {n}?", "answer": a} for n, a in enumerate(answers)]
    questions, model = write_rows(tmp_path / "open.jsonl", rows), ScriptedChat(lambda prompt: "A cat.")
    tail = only_agent(
        audit_story(story, tmp_path / "out", "blind", "long_tail", questions, model=model)
    ).long_tail
    assert [(a.answer, a.accuracy, a.false_positives) for a in tail.answers] == [
        ("cat", 100, 3),
        ("dog", 0, 0),
        ("eel", 0, 0),
    ]
    assert tail.r_accuracy == tail.r_false_positives == 0.866
    assert "3 most common answers" in (tmp_path / "out/report.html").read_text()


def test_the_command_estimates_first_and_prints_the_targets(story, tmp_path):
    arguments = ["audit", "custom", "--annotations", story / "questions.jsonl", "--videos", story]
    arguments += ["--probes", "targets", "--limit", "2", "--out", tmp_path]
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.startswith("Estimate for 20 questions")
    assert done.stdout.startswith("witness: 2 original questions")
    assert "option_order_flips" in done.stdout and "prefix_published: Skipped." in done.stdout


def test_a_question_with_no_video_left_runs_blind_and_is_counted(story, tmp_path):
    first, second = read_rows(story / "questions.jsonl")[:2]
    questions = write_rows(tmp_path / "two.jsonl", [first | {"spans": [[0, 11]]}, second])
    result = only_agent(audit_story(story, tmp_path / "out", "direct", "neg_vqa", questions)).probes[
        "neg_vqa"
    ]
    assert (result.n, result.n_failed) == (2, 0)
    assert result.notes == ["1 ran blind, as nothing of the video was left."]


def test_published_rows_are_asked_against_their_own_originals(story, tmp_path):
    rows = read_rows(story / "questions.jsonl")[:3]
    for name, tail in (("temp", ""), ("temp_te", " Really?")):
        lines = ["video_id,qid,type,question,answer,a0,a1,a2,a3,a4"]
        for row in [*rows, rows[0]]:
            gold = row["options"][row["answer"]]
            lines.append(
                ",".join([row["video"], "7", "TN", row["question"] + tail, gold, *row["options"], "wait"])
            )
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    agent = only_agent(audit_story(story, tmp_path / "out", "SOUND", "temporal_exchange", published=tmp_path))

    result = agent.probes["temporal_exchange"]
    assert (result.author, result.n, result.agent.before.value, result.blind.flip_rate.n) == (
        "published",
        4,
        100,
        4,
    )
    before, after = (Run.load(run) for run in sorted(tmp_path.glob("out/runs/*sound/temp*"), reverse=True))
    assert {item.options[-1] for item in before.items} == {"wait"}
    assert [item.question + " Really?" for item in before.items] == [item.question for item in after.items]
