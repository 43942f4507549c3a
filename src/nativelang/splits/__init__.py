"""Splits that keep each writer on one side, and the check of what a model has seen."""
