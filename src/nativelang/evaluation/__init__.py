"""Measuring models: evaluate, cross-validate, tune, and their reports."""
