"""Backbones: an encoder with any adapter on it, and how it reads a row for a linear head."""
