"""Scores against those of the official scorers."""

import json

import pytest

from reelqa.evals.datasets import get_dataset
from reelqa.evals.metrics.grounding import blind_priors
from reelqa.evals.scoring import score_file


def test_every_golden_case(shared):
    golden = shared / "benchmarks/golden"
    expected = json.loads((golden / "expected.json").read_text())
    assert expected["cases"]
    for case in expected["cases"]:
        first_file = case["annotations"].get("questions") or case["annotations"]["references"][0]
        flat = score_file(
            case["dataset"],
            golden / case["predictions"],
            (shared / "benchmarks/annotations" / first_file).parent,
            None if case["split"].endswith("sample") else case["split"],
            original=golden / case["original_predictions"] if "original_predictions" in case else None,
        ).flat()
        got = {name: flat[name] for name in case["expected"]}
        assert got == pytest.approx(case["expected"], abs=expected["tolerance"]), case["name"]
        assert (flat["n"], flat["n_predicted"]) == (case["n"], case.get("n_predicted", case["n"]))


def test_blind_priors_on_nextgqa_test(shared):
    priors = blind_priors(get_dataset("nextgqa").load(shared / "benchmarks/annotations/nextgqa", "test"))
    means = [round(prior[name], 2) for prior in priors.values() for name in ("miop", "miou")]
    assert means == [21.14, 21.14, 23.54, 16.06, 24.02, 0, 28.42, 27.40, 31.19, 24.50, 35.22, 0]


@pytest.mark.parametrize(
    ("name", "folder", "split", "count"),
    [
        ("msvd_qa", "samples/msvd_qa", None, None),
        ("msrvtt_qa", "samples/msrvtt_qa", None, None),
        ("tgif_qa", "samples/tgif_qa", None, 30),
        ("videochatgpt", "samples/videochatgpt", "generic", None),
        ("videochatgpt", "samples/videochatgpt", "consistency", None),
        ("ivqa", "samples/synthetic", None, 2),
        ("lvbench", "samples/synthetic", None, 1),
        ("perception", "samples/synthetic", None, 2),
        ("videomme", "samples/synthetic", None, 1),
        ("probe", "probes", "temp_td", 1003),
        ("probe", "probes", "msvd_test_repQ", 3947),
        ("probe", "probes", "actqa_temp", 701),
        ("custom", "../../data", "captions_choice", 2736),
    ],
)
def test_sets_without_a_golden_case_load_with_labels(shared, name, folder, split, count):
    items = get_dataset(name).load(shared / "benchmarks/annotations" / folder, split)
    assert all(item.labelled for item in items)
    assert count in (None, len(items))


@pytest.mark.parametrize(("split", "count"), [("choice", 84), ("open", 258), ("moments", 99)])
def test_labelled_clips_have_their_videos(shared, split, count):
    custom = get_dataset("custom")
    found, missing = custom.locate(custom.load(shared / "data", split), shared / "data/videos")
    assert (len(found), missing) == (count, [])
