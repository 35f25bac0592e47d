"""Evaluate grounded question answering: python examples/evaluate_grounding.py [OUT_FOLDER]

The three questions and their spans are model-labelled. They show the format and measure nothing.
For NExT-GQA, use evaluate("nextgqa", ANNOTATIONS, split="test", videos=VIDEOS, out=OUT).
"""

import sys
from pathlib import Path

from reelqa.evals.runner import evaluate
from reelqa.evals.score_table import render_scores

examples = Path(__file__).parent
out = sys.argv[1] if len(sys.argv) > 1 else "runs/grounding"

run = evaluate("custom", examples / "grounding_questions.jsonl", videos=examples, agent="direct", out=out)

for item in run.items:
    prediction = run.predictions[item.id]
    print(f"{item.id}: option {prediction.answer} at {prediction.spans}; gold {item.gold_spans}")
print(render_scores(run.scores))
sys.exit(1 if run.failures else 0)
