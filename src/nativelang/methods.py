"""What a package needs in order to add a method of its own. These names are public."""

from nativelang.core.method import Method, MethodOptions
from nativelang.core.options import option
from nativelang.core.pieces import PieceScores

__all__ = ["Method", "MethodOptions", "PieceScores", "option"]
