"""Each reader and official writer, on invented rows in the published layouts."""

# ruff: noqa: C408

import json

import pytest

from reelqa.errors import DataError, UsageError
from reelqa.evals.datasets import DATASET_NAMES, get_dataset
from reelqa.evals.items import Prediction
from reelqa.evals.predictions import read_predictions
from reelqa.evals.scoring import score_items

OPTIONS = ("red", "blue", "green", "pink", "grey")
HEADER = "question,answer,qid,type,a0,a1,a2,a3,a4"
INDEX_CSV = f"video,{HEADER}\n7,why,1,0,TP,{','.join(OPTIONS)}\n7,how,0,1,CH,{','.join(OPTIONS)}\n"
TEXT_CSV = f"video_id,{HEADER}\n7,why,blue,0,TP,{','.join(OPTIONS)}\n"
EGO = [{"q_uid": uid, "question": "why"} | {f"option {n}": o for n, o in enumerate(OPTIONS)} for uid in "uw"]
MME = {"video_id": "001", "duration": "short", "domain": "Art", "sub_category": "Ink", "videoID": "yt"}
MME |= {"question_id": "001-1", "task_type": "Count", "question": "why", "answer": "B"}
MME |= {"options": ["A. B", "B. A"]}
PERCEPTION_ROW = {"id": 3, "question": "why", "options": ["1", "0"]}
PERCEPTION_LABELS = {
    "answer_id": 1,
    "area": "Memory",
    "reasoning": "descriptive",
    "tag": ["Motion", "motion"],
}
QA = [{"id": 5, "video_id": 9, "question": "Who's there?", "answer": "man"}]


def perception(row):
    return {"video_1": {"metadata": {"frame_rate": 30, "num_frames": 600}, "mc_question": [row]}}


# The files, and the fields of the first item.
SAMPLES = {
    "nextqa": ({"dataset/nextqa/val.csv": INDEX_CSV}, dict(id="7_0", gold_option=1, groups=("T", "TN"))),
    "nextgqa": (
        {"val.csv": TEXT_CSV, "gsub_val.json": {"7": {"duration": 9, "location": {"0": [[0, 2]]}}}},
        dict(video="7", options=OPTIONS, gold_option=1, gold_spans=((0, 2),), duration_s=9),
    ),
    "next_ood": (
        {"test_VA_N1.csv": f"video,{HEADER},object\n7,why,1,0,TP,{','.join(OPTIONS)},dog_2\n"},
        dict(id="7_0", gold_option=1, details={"class": "dog"}),
    ),
    "probe": (
        {"temp_te.csv": f"video_id,{HEADER}\n7,why, red,0,TN,red, red,a,b,c\n"},
        dict(gold_option=1, options=("red", "red", "a", "b", "c")),
    ),
    "egoschema": (
        {"questions_subset.json": EGO, "subset_answers.json": {"w": 4}},
        dict(id="w", options=OPTIONS, gold_option=4),
    ),
    "perception": (
        {
            "mc_question_valid.json": perception(PERCEPTION_ROW | PERCEPTION_LABELS),
            "cut_frame_mapping_valid.json": {"video_1": 450},
        },
        dict(
            id="video_1_3",
            gold_option=1,
            clip_s=(0, 15),
            groups=("area_memory", "reasoning_descriptive", "tag_motion"),
        ),
    ),
    "videomme": ({"videomme.json": [MME]}, dict(id="001-1", video="yt", options=("B", "A"), gold_option=1)),
    "lvbench": (
        {
            "video_info.meta.jsonl": {
                "key": "yt",
                "qa": [{"uid": 4, "question": "Q\n(A) B\n(B) A", "answer": "B"}],
            }
        },
        dict(id="4", video="yt", question="Q", options=("B", "A"), gold_option=1),
    ),
    "ivqa": (
        {
            "test.csv": "video_id,question,answer1,answer2,answer3,answer4,answer5,start,end\n"
            "y,Q,x,x,b,c,d,3,9"
        },
        dict(gold_texts=("x", "x", "b", "c", "d"), clip_s=(3, 9)),
    ),
    "msvd_qa": (
        {"val_qa.json": QA, "youtube_mapping.txt": "yt_1_2 vid9\n"},
        dict(id="9_5", video="yt_1_2", groups=("who",)),
    ),
    "msrvtt_qa": ({"val_qa.json": QA}, dict(id="9_5", video="video9", gold_texts=("man",))),
    "tgif_qa": (
        {
            "Test_frameqa_question.csv": "gif_name\tquestion\tanswer\ttype\tkey\tdescription\n"
            "g\tQ\tcat\t0\t8\tcat"
        },
        dict(id="g_8", video="g", question="Q", groups=("type_0",), details={}),
    ),
    "activitynet_qa": (
        {
            "test_q.json": [{"video_name": "y", "question": "Q", "question_id": "v_y_1"}],
            "test_a.json": [{"question_id": "v_y_1", "answer": "2", "type": 7}],
        },
        dict(video="v_y", gold_texts=("2",), groups=("type_7", "free")),
    ),
    "activitynet_para": (
        {
            "anet_entities_val_1_para.json": {"v_y": "A man runs. He sits.", "v_z": "A dog digs."},
            "anet_entities_val_2_para.json": {"v_y": "He jogs."},
        },
        dict(task="describe", gold_texts=("A man runs. He sits.", "He jogs.")),
    ),
    "videochatgpt": (
        {"consistency_qa.json": [{"video_name": "v_y", "Q1": "Who?", "Q2": "Which?", "A": "A man."}] * 2},
        dict(id="v_y_0_1", question="Who?", gold_texts=("A man.",)),
    ),
    "custom": (
        {"mine.csv": "Video;Query;Start;End;Source;Derived\ncat;A cat jumps.;1,5;4;My Set;FALSE"},
        dict(
            task="moment",
            question="When does this happen: A cat jumps.",
            gold_spans=((1.5, 4),),
            groups=("official", "source_my_set"),
        ),
    ),
}


def load(folder, name, files, split=None):
    for file, content in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(content if isinstance(content, str) else json.dumps(content))
    return get_dataset(name).load(folder, split)


@pytest.mark.parametrize("name", DATASET_NAMES)
def test_reads_the_published_layout(tmp_path, name):
    files, expected = SAMPLES[name]
    item = load(tmp_path, name, files)[0]
    assert {field: getattr(item, field) for field in expected} == expected


@pytest.mark.parametrize(
    "name",
    [
        "nextqa",
        "egoschema",
        "perception",
        "videomme",
        "lvbench",
        "activitynet_qa",
        "activitynet_para",
        "videochatgpt",
    ],
)
def test_official_files_read_back(tmp_path, name):
    dataset, items = get_dataset(name), load(tmp_path, name, SAMPLES[name][0])
    gold = {item.id: Prediction(item.gold_option if item.options else item.gold_texts[0]) for item in items}
    paths = dataset.write_official(items, gold, tmp_path / "out")
    assert paths
    for path in paths:
        assert read_predictions(path, dataset, items) == gold


def test_official_grounding_files_give_nothing_for_a_missing_prediction(tmp_path):
    dataset, items = get_dataset("nextgqa"), load(tmp_path, "nextgqa", SAMPLES["nextgqa"][0])
    answers, spans = dataset.write_official(items, {}, tmp_path / "out")
    assert json.loads(answers.read_text()) == {"7_0": {"prediction": -1, "answer": 1}}
    assert score_items(dataset, items, read_predictions(spans, dataset, items)).flat()["miop"] == 0


def test_files_without_labels_load(tmp_path):
    files = {"questions.json": EGO, "subset_answers.json": {"w": 4}}
    with pytest.raises(UsageError, match="full, subset"):
        load(tmp_path, "egoschema", files)
    items = load(tmp_path, "egoschema", files, "full")
    items += load(tmp_path, "perception", {"mc_question_test.json": perception(PERCEPTION_ROW)})
    assert [item.labelled for item in items] == [False] * 3


def test_atp_hard_list(tmp_path):
    files = {"val.csv": INDEX_CSV, "atp-hard-ct4.txt": "1\n"}
    groups = [item.groups for item in load(tmp_path, "nextqa", files)]
    assert groups == [("T", "TN"), ("C", "CH", "hard", "hard_C")]
    assert [item.id for item in load(tmp_path, "nextqa", files, "atp-hard")] == ["7_1"]
    with pytest.raises(DataError, match="not a row"):
        load(tmp_path, "nextqa", {"atp-hard-ct4.txt": "2"})


def test_videomme_parquet(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet", reason="needs the parquet extra")
    table = pytest.importorskip("pyarrow").Table.from_pylist([MME])
    parquet.write_table(table, tmp_path / "test-00000-of-00001.parquet")
    as_json = load(tmp_path / "json", "videomme", SAMPLES["videomme"][0])
    assert get_dataset("Video-MME").load(tmp_path, "short") == as_json


@pytest.mark.parametrize("answer", ["1", "B", "blue", "Blue"])
def test_custom_gold_is_an_index_letter_or_text(tmp_path, answer):
    files = {"q.csv": f"video,question,options,answer\nv,Q,red|blue,{answer}"}
    assert load(tmp_path, "custom", files)[0].gold_option == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("video,question,options,answer\nv,Q,red|blue,2", "names none of the 2 options"),
        ("video,question,options,answer\nv,Q,1|2,1", "may be the option"),
        ("video,question,option1,option2,answer\nv,Q,red,blue,1", "may count from 0"),
        ("video,query,start,end\nv,Q,5,2", "ends before it starts"),
        ("question\nQ", '"video" is missing'),
    ],
)
def test_custom_refuses_unclear_labels(tmp_path, content, message):
    with pytest.raises(DataError, match=f"line 2: .*{message}"):
        load(tmp_path, "custom", {"q.csv": content})


def test_a_wrong_name_split_or_layout_says_what_to_do(tmp_path):
    with pytest.raises(UsageError, match="Choose one of: nextqa"):
        get_dataset("nextq")
    with pytest.raises(DataError, match=r"no file like val\.csv"):
        load(tmp_path, "nextqa", {})
    with pytest.raises(UsageError, match=r'no split "test".*: val'):
        load(tmp_path, "nextqa", {"val.csv": INDEX_CSV}, "test")
    with pytest.raises(DataError, match="not in the layout of perception"):
        load(tmp_path, "perception", {"mc_question_test.json": {"video_1": {}}})
