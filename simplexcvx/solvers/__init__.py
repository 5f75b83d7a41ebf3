"""Generators of candidate points. None is believed, and none decides to stop."""
