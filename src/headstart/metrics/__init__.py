"""How good a ranking is, given the true scores."""
