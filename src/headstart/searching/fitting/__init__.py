"""The two ways of making a model of a candidate: a linear head, or training it whole."""
