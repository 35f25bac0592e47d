"""Published figures, for reference beside a comparison. They come from far larger models on whole splits."""

from typing import NamedTuple


class Table(NamedTuple):
    title: str
    metrics: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]


_MOREVQA = "Min et al., CVPR 2024"
_CHATGPT = "Video-ChatGPT, judged by gpt-3.5-turbo"
_ZERO_SHOT = ("judge_acc", "judge_score")


def _agents(split: str, metric: str, **figures: float) -> Table:
    title = f"{split}, PaLM-2 with PaLI-3 ({_MOREVQA})"
    return Table(title, (metric,), {agent: (figure,) for agent, figure in figures.items()})


def _zero_shot(name: str, *figures: tuple[float, float]) -> Table:
    rows: dict[str, tuple[float, ...]] = dict(zip(("Video Chat", "Video-ChatGPT"), figures, strict=True))
    return Table(f"{name} ({_CHATGPT})", _ZERO_SHOT, rows)


PUBLISHED = {
    "nextqa": [_agents("NExT-QA val", "acc_qa", blind=48.5, viper=64.0, jcef=66.7, morevqa=69.2)],
    "egoschema": [_agents("EgoSchema full set", "acc_qa", blind=41.0, viper=49.3, jcef=49.9, morevqa=51.7)],
    "ivqa": [_agents("iVQA test", "acc_qa", blind=15.0, viper=46.6, jcef=56.9, morevqa=60.9)],
    "activitynet_qa": [
        _agents("ActivityNet-QA test", "judge_acc", viper=37.1, jcef=43.3, morevqa=45.3),
        _zero_shot("ActivityNet-QA", (26.5, 2.2), (35.2, 2.7)),
    ],
    "activitynet_para": [
        Table(
            f"ActivityNet paragraphs ({_MOREVQA})",
            ("cider",),
            {"Vid2Seq, fine-tuned": (28.0,), "morevqa": (28.2,)},
        )
    ],
    "nextgqa": [
        Table(
            f"NExT-GQA test ({_MOREVQA})",
            ("acc_gqa", "miop", "iop_05", "miou", "iou_05"),
            {
                "Temp[CLIP]": (16.0, 25.7, 25.5, 12.1, 8.9),
                "FrozenBiLM": (17.5, 24.2, 23.7, 9.6, 6.1),
                "SeViLA": (16.6, 29.5, 22.9, 21.7, 13.8),
                "morevqa": (31.0, 44.1, 43.0, 20.7, 18.3),
            },
        )
    ],
    "msvd_qa": [_zero_shot("MSVD-QA", (56.3, 2.8), (64.9, 3.3))],
    "msrvtt_qa": [_zero_shot("MSRVTT-QA", (45.0, 2.5), (49.3, 2.8))],
    "tgif_qa": [_zero_shot("TGIF-QA", (34.4, 2.3), (51.4, 3.0))],
    "videochatgpt": [
        Table(
            f"Generative benchmark ({_CHATGPT})",
            ("judge_correctness", "judge_detail", "judge_context", "judge_temporal", "judge_consistency"),
            {"Video Chat": (2.23, 2.50, 2.53, 1.94, 2.24), "Video-ChatGPT": (2.40, 2.52, 2.62, 1.98, 2.37)},
        )
    ],
}

_SHORTCUTS = "Models lose 10% to 20% of their accuracy and flip 21% to 37%."
_SPOKEN = "Nearly all models lose accuracy, most on open questions."
_REMOVAL = "Removing nouns or verbs hurts more than removing question words."

# By probe of `reelqa audit`: what "VideoQA in the Era of LLMs" (Xiao et al., 2025) reports.
PROBE_FINDINGS = {
    "prefix_published": f"{_SPOKEN} GPT-4o gains 3 points.",
    "rephrase": _SPOKEN,
    "no_video": "Blind models keep over 70% of the accuracy: fine-tuned RoBERTa scores 49.3, GPT-4 45.3.",
    "neg_vqa": "Frames from outside the gold spans do about as well as frames from inside.",
    "gqa": "Every model loses over 40% of its accuracy.",
    "temporal_description": "Most models flip over 70% and lose over 30% of their accuracy.",
    "frame_shuffle": "Accuracy hardly changes. GPT-4o flips 4 to 5 times as often as the other models.",
    "question_answer": f"{_SHORTCUTS} GPT-4o loses 2.6.",
    "video_answer": f"{_SHORTCUTS} GPT-4o loses 9.9.",
    "ood_qa": "FrozenGQA goes from 73.1 to 71.6, SeViLA from 71.8 to 71.4.",
    "ood_va": "FrozenGQA goes from 73.1 to 71.3, SeViLA from 71.8 to 70.1.",
    "ood_vqa": "FrozenGQA goes from 73.1 to 72.3, SeViLA from 71.8 to 70.0.",
    "word_shuffle": "86% to 97% of the accuracy stays with options, else 70% to 80%. GPT-4o loses 1.8.",
    "no_nouns": _REMOVAL,
    "no_verbs": _REMOVAL,
    "truncate_0": "SeViLA scores about 60.",
    "truncate_50": "SeViLA keeps about 75% of its answers and scores 60; CoVGT keeps 60% and scores 50.",
    "long_tail": "On MSVD-QA, r is 0.2 with accuracy and 0.9 with false positives.",
    "cross_type": "CoVGT scores 67.1 on descriptive questions if trained on them, else 58.8 or 56.9.",
    "cross_dataset": "Trained on NExT-QA, SeViLA scores 32.8 on EgoSchema and Temp[CLIP] 33.8.",
}
