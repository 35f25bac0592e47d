"""The data sets by name. A new one is a file in this folder and a line in `_REGISTRY`."""

import importlib
import re

from reelqa.errors import UsageError
from reelqa.evals.datasets.base import Dataset

__all__ = ["DATASET_NAMES", "Dataset", "get_dataset"]

_REGISTRY = {
    "nextqa": "nextqa:NEXTQA",
    "nextgqa": "nextqa:NEXTGQA",
    "next_ood": "next_ood:NEXT_OOD",
    "probe": "probes:PROBE",
    "egoschema": "egoschema:EGOSCHEMA",
    "perception": "perception:PERCEPTION",
    "videomme": "videomme:VIDEOMME",
    "lvbench": "lvbench:LVBENCH",
    "ivqa": "ivqa:IVQA",
    "msvd_qa": "msvd:MSVD_QA",
    "msrvtt_qa": "msvd:MSRVTT_QA",
    "tgif_qa": "tgif:TGIF_QA",
    "activitynet_qa": "activitynet:ACTIVITYNET_QA",
    "activitynet_para": "activitynet:ACTIVITYNET_PARA",
    "videochatgpt": "videochatgpt:VIDEOCHATGPT",
    "custom": "custom:CUSTOM",
}
DATASET_NAMES = tuple(_REGISTRY)


def get_dataset(name: str) -> Dataset:
    """Letter case and punctuation do not matter: "NExT-QA" is `nextqa`."""
    for known, target in _REGISTRY.items():
        if known.replace("_", "") == re.sub(r"[\W_]", "", name.lower()):
            module, attribute = target.split(":")
            dataset: Dataset = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
            return dataset
    raise UsageError(f'There is no data set "{name}". Choose one of: {", ".join(DATASET_NAMES)}.')
