"""Scoring two models on the same rows; `compare`."""
