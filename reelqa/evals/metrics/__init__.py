"""Metrics as functions of plain values. `reelqa.evals.scoring` applies them to items."""
