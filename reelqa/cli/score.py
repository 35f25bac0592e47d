"""`reelqa score`: score a predictions file, loading no model."""

from pathlib import Path
from typing import Annotated

import typer


def score(
    dataset: Annotated[str, typer.Argument(help="nextqa, nextgqa, egoschema, custom and so on.")],
    predictions: Annotated[Path, typer.Argument(help="In our format or the data set's official one.")],
    annotations: Annotated[Path, typer.Option(help="The data set's folder, or its questions file.")],
    split: Annotated[str | None, typer.Option(help="Needed where the folder holds several.")] = None,
    spans: Annotated[
        Path | None, typer.Option(help="Predicted spans kept in a second file, as NExT-GQA's are.")
    ] = None,
    original: Annotated[
        Path | None, typer.Option(help="Predictions on the unchanged questions: adds the flip rate.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one flat JSON object.")] = False,
) -> None:
    """Score predictions against a data set's labels."""
    import json

    from reelqa.evals.score_table import render_scores
    from reelqa.evals.scoring import score_file

    scores = score_file(dataset, predictions, annotations, split, spans=spans, original=original)
    print(json.dumps(scores.flat()) if as_json else render_scores(scores))
