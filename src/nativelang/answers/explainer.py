"""The name under which stacking/ imports `attribute`."""

from nativelang.answers.explanation import attribute

__all__ = ["attribute"]
