"""The draws are in splits/sampling.py."""

from nativelang.splits.sampling import ranks

__all__ = ["ranks"]
