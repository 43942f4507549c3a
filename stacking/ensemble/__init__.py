"""Stacks: their members, and the meta-classifiers that combine them."""
