"""Time commands that load no model against the least that they could cost. All are fresh processes.

    python benchmarks/start_up.py [NEXTGQA_FOLDER PREDICTIONS.jsonl]

`reelqa --help` is held against importing typer and rich. `reelqa score` on NExT-GQA test is held against
importing the CLI and parsing the same files. Typer imports pydantic only when it reads its first argument,
which every command pays for, so that has two baselines: without this step and with it.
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


def seconds(arguments, bytecode):
    # An installed package has its bytecode compiled, whatever this shell's settings are.
    env = os.environ | {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", *arguments], check=True, stdout=subprocess.DEVNULL, env=env)
    return time.perf_counter() - started


def compare(name, ours, baselines, runs):
    with tempfile.TemporaryDirectory() as cache:
        programs = [[COMMAND, *ours], *baselines.values()]
        _warm_up, *rounds = [[seconds(program, cache) for program in programs] for _ in range(runs + 1)]
    ours_s, *baselines_s = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"{name}: {ours_s:.3f} s (median of {runs})")
    for baseline, baseline_s in zip(baselines, baselines_s, strict=True):
        print(f"  {baseline}: {baseline_s:.3f} s, ratio {ours_s / baseline_s:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("annotations", nargs="?", help="the folder with test.csv and gsub_test.json")
    parser.add_argument("predictions", nargs="?", help="JSON Lines predictions for that split")
    parser.add_argument("--runs", type=int, default=11)
    args = parser.parse_args()
    compare("reelqa --help", ["--help"], {"import typer, rich": ["import typer, rich"]}, args.runs)
    if args.predictions:
        score = ["score", "nextgqa", args.predictions, "--annotations", args.annotations, "--split=test"]
        baselines = {name: [code, args.annotations, args.predictions] for name, code in BASELINES.items()}
        compare("reelqa score", score, baselines, args.runs)


if __name__ == "__main__":
    main()
