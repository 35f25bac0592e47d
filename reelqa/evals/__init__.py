"""Data sets, metrics and evaluation runs."""
