"""What a package needs in order to add a method of its own. These names are public."""

from nativelang.core.options import option
from nativelang.methods.contract import Method, MethodOptions
from nativelang.methods.pieces import PieceScores

__all__ = ["Method", "MethodOptions", "PieceScores", "option"]
