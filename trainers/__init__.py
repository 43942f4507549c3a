"""Transformer methods and their Trainer subclasses."""
