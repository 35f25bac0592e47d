"""Each known flaw is caught by its probe, and a sound agent by none."""

import pytest

from reelqa.audit.catalogue import PROBES
from tests.audit.colour_story import VIDEO_COUNT, audit_story

TELLING = "wrong_video,frame_shuffle,question_answer,option_order"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("audit")


def newest(result):
    return list(result.agents.values())[-1]


def test_a_sound_agent_is_caught_by_no_probe(story, out, tmp_path):
    (tmp_path / "spoken_words.txt").write_text("Do you know \n\nTell me")
    judged = [name for name, probe in PROBES.items() if probe.expects and name not in ("ood_va", "ood_vqa")]
    agent = newest(audit_story(story, out, "SOUND", [*judged, "faithfulness", "gqa"], published=tmp_path))

    assert agent.flaws == {}
    assert [name for name in judged if not agent.probes[name].verdict] == []
    assert (agent.accuracy.value, agent.probes["gqa"].agent.after.value) == (100, 100)
    assert agent.blind_accuracy.value < 50
    for name in ("temporal_exchange", "temporal_description", "question_answer", "video_answer", "ood_qa"):
        assert agent.probes[name].agent.after.value == 100, name
    assert {name: target.met for name, target in agent.targets.items()} == dict.fromkeys(
        ("prefix_published_flips", "prefix_unlisted_flips", "option_order_flips", "evidence_gap"), True
    )
    assert (agent.faithfulness.share, agent.faithfulness.verdict) == (100, "sound")
    alone, cut = (agent.probes[name].agent.after.value for name in ("random_only", "random_cut"))
    assert alone < 100 and agent.faithfulness.random_gap.value == pytest.approx(alone - cut, abs=0.02)
    authors = [
        agent.probes[name].author for name in ("rephrase", "video_answer", "prefix_published", "ood_qa")
    ]
    assert authors == ["model-written", "model-written", "published", "generated"]


@pytest.mark.parametrize(
    ("name", "caught_by"),
    [
        ("IGNORES_VIDEO", {"wrong_video", "frame_shuffle"}),
        ("IGNORES_ORDER", {"frame_shuffle"}),
        ("MATCHES_KEYWORDS", {"question_answer"}),
        ("PICKS_FIRST", {"option_order", "wrong_video", "frame_shuffle"}),
    ],
)
def test_a_known_flaw_is_caught_by_its_probe(story, out, name, caught_by):
    agent = newest(audit_story(story, out, name, TELLING))
    assert set(agent.flaws) == caught_by
    assert all(result.n == VIDEO_COUNT for result in agent.probes.values())


def test_evidence_that_proves_nothing_is_caught(story, out):
    agent = newest(audit_story(story, out, "CITES_ANYTHING", "evidence_only,evidence_cut"))
    assert list(agent.flaws) == ["faithfulness"]
    assert not agent.targets["evidence_gap"].met
