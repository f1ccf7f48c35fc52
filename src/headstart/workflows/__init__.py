"""The work behind each command; only these wire the stages together."""
