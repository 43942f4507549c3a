"""What a package needs in order to add a method of its own. These names are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nativelang.methods.contract import Method, MethodOptions, PieceScores, option

__all__ = ["Method", "MethodOptions", "PieceScores", "option"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the registry loads without NumPy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("nativelang.methods.contract"), name)
