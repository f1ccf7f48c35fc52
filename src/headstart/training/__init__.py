"""Tuning an encoder on a task, and saving the result."""
