"""`reelqa audit`: test whether an agent really watches the video."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from reelqa.cli.options import AsJson, EstimateOnly, with_run_settings

_PROBES = (
    "Probes and groups, separated by commas. Groups: all, targets, robustness, faithfulness, grounding, "
    "temporal, shortcuts, language, generalisation. With none, the report is only written again."
)


@with_run_settings
def audit(
    dataset: Annotated[str, typer.Argument(help="nextqa, nextgqa, msvd_qa, custom and so on.")],
    annotations: Annotated[Path, typer.Option(help="The data set's folder, or its questions file.")],
    out: Annotated[Path, typer.Option(help="The audit's folder. Name it again to resume or add to it.")],
    split: Annotated[str | None, typer.Option(help="Needed where the folder holds several.")] = None,
    videos: Annotated[Path | None, typer.Option(help="The folder of videos.")] = None,
    captions: Annotated[
        Path | None, typer.Option(help="Instead of videos: JSON of {video: [one caption a second]}.")
    ] = None,
    probes: Annotated[list[str] | None, typer.Option(help=_PROBES, metavar="NAMES")] = None,
    limit: Annotated[int | None, typer.Option(help="The most questions for each probe.")] = None,
    seed: Annotated[int, typer.Option(help="Picks the sample, and every random change.")] = 0,
    published: Annotated[Path | None, typer.Option(help="The folder of the study's probe files.")] = None,
    examples: Annotated[
        str | None, typer.Option(help="For cross_dataset: where examples come from.", metavar="DATASET=PATH")
    ] = None,
    writer: Annotated[str | None, typer.Option(help="The model that rephrases. Default: the judge.")] = None,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Leave out questions whose video is missing.")
    ] = False,
    estimate: EstimateOnly = False,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Probe whether an agent really watches the video, and write a report."""
    from reelqa.audit.folder import REPORT
    from reelqa.audit.running import prepare
    from reelqa.audit.table import render_audit
    from reelqa.cli.failures import exit_if_any_failed
    from reelqa.cli.terminal import Reporter, plain
    from reelqa.progress import Notice

    if writer:
        settings["judge"] = writer
    with Reporter(stages=False) as reporter:
        auditor = prepare(
            dataset,
            annotations,
            out=out,
            probes=probes or "all",
            limit=limit,
            seed=seed,
            published=published,
            examples=examples,
            split=split,
            videos=videos,
            captions=captions,
            skip_missing=skip_missing,
            progress=reporter,
            **settings,
        )
        likely = auditor.estimate()
        if estimate:
            print(likely.model_dump_json() if as_json else likely)
            return
        if likely.questions:
            reporter(Notice(str(likely)))
        result = auditor.run()
    print(result.model_dump_json() if as_json else plain(render_audit(result)))
    print(plain(f"The report is {out / REPORT}"), file=sys.stderr)
    exit_if_any_failed(auditor.answers)
