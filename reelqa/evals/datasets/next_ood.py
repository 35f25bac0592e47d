"""NExT-OOD (Zhang et al., 2023): NExT-QA's questions with rebalanced options."""

from collections import Counter
from pathlib import Path

from reelqa.evals.datasets.base import Dataset
from reelqa.evals.datasets.layout import split_file
from reelqa.evals.datasets.nextqa import answer_file, read_item
from reelqa.evals.items import Item
from reelqa.records import iter_records

SPLIT_CSV = r"(.+_(?:QA|VQ?A_N\d+))\.csv"


def _read(annotations: Path, split: str | None) -> list[Item]:
    name, path = split_file(annotations, split, SPLIT_CSV, "test_VA_N1.csv")
    is_scored_by_class = not name.upper().endswith("_QA")
    items, copies = [], Counter[str]()
    for record in iter_records(path, ["qid"]):
        item = read_item(record)
        copies[item.id] += 1
        if copies[item.id] > 1:  # under other options it is another question
            item = item._replace(id=f"{item.id}_{copies[item.id]}")
        if is_scored_by_class:
            item = item._replace(details={"class": record.text("object").partition("_")[0]})
        items.append(item)
    return items


NEXT_OOD = Dataset("next_ood", _read, answer_file)
