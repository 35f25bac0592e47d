"""Time `reelqa score` on NExT-GQA test against merely importing the CLI and parsing the same files.

    python benchmarks/scoring.py NEXTGQA_FOLDER PREDICTIONS.jsonl

The aim is a ratio under 2. Typer imports pydantic only when it reads its first argument, which every
command pays for, so there are two baselines: without that step and with it. All are fresh processes.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

COMMAND = "from reelqa.cli import main; main()"
PARSE = """
import csv, json, sys
import reelqa.cli, typer
def parse(folder: str, predictions: str):
    questions = list(csv.DictReader(open(f"{folder}/test.csv", encoding="utf-8")))
    spans = json.load(open(f"{folder}/gsub_test.json", encoding="utf-8"))
    predicted = [json.loads(line) for line in open(predictions, encoding="utf-8")]
"""
BASELINES = {
    "import the CLI, parse the files": PARSE + "parse(*sys.argv[1:])",
    "the same, as a Typer command": PARSE
    + "app = typer.Typer(add_completion=False); app.command()(parse); app()",
}


def seconds(arguments: list[str], bytecode: str) -> float:
    # An installed package has its bytecode compiled, whatever this shell's settings are.
    env = os.environ | {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", *arguments], check=True, stdout=subprocess.DEVNULL, env=env)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("annotations", help="the folder with test.csv and gsub_test.json")
    parser.add_argument("predictions", help="JSON Lines predictions for that split")
    parser.add_argument("--runs", type=int, default=11)
    args = parser.parse_args()

    score = [COMMAND, "score", "nextgqa", args.predictions, "--annotations", args.annotations, "--split=test"]
    programs = [score, *([code, args.annotations, args.predictions] for code in BASELINES.values())]
    with tempfile.TemporaryDirectory() as cache:
        _warm_up, *runs = [[seconds(program, cache) for program in programs] for _ in range(args.runs + 1)]
    score_s, *baselines_s = (statistics.median(times) for times in zip(*runs, strict=True))
    print(f"reelqa score: {score_s:.3f} s (medians of {args.runs} runs)")
    for name, baseline_s in zip(BASELINES, baselines_s, strict=True):
        print(f"{name}: {baseline_s:.3f} s, ratio {score_s / baseline_s:.2f}")


if __name__ == "__main__":
    main()
