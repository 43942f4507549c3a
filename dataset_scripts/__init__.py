"""Corpus builders, and the steps that prepare their rows."""
