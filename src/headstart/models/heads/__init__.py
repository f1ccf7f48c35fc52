"""The linear head: arrays in, a model and held-out scores out. It needs no torch."""
