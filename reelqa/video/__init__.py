"""Probing, timelines, decoding and views of a video."""
