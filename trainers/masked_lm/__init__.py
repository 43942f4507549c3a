"""Continued masked-LM training on unlabelled text."""
