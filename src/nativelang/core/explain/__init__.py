"""Explanations: which spans of a text speak for and against an L1."""
