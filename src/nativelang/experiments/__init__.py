"""Measuring methods: evaluation, cross-validation, stacks of scores, search and recipes."""
