"""Studying a finished grid: evaluate, features and learn."""
