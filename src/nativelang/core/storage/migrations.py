"""Everything that brings what an earlier release stored up to today's format.

Each function runs when a file is loaded, and the file itself is left as it is. No other module knows
about old formats.
"""

from collections.abc import Callable
from typing import Any

# These options once took "none" for their default.
_ONCE_OPTIONAL = ("paced", "reads", "width", "four_bit")


def migrate_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """A saved model's manifest. Formats 1 and 2 did not record that a model kept the typography."""
    return manifest | {"preprocessing": {"typography": "kept"} | manifest["preprocessing"]}


def migrate_probe(description: dict[str, Any]) -> dict[str, Any]:
    """A saved probe's description. In format 1 every probe read surprises."""
    return {"reads": "surprises", "layers": None} | description


def migrate_recipe(recipe: dict[str, Any], version: int) -> dict[str, Any]:
    """A recipe's keys, as YAML gives them. Format 1 had other defaults, which are now spelt out."""
    recipe = _each_mapping(recipe, _without_none_options)
    if version > 1:
        return recipe
    recipe = _each_mapping(recipe, _with_first_defaults)
    defaults = recipe.get("defaults") or {}
    if isinstance(defaults, dict):  # anything else is refused later, with the cause
        recipe["defaults"] = {"typography": "kept", "pool_corpora": "true", "adapt": "none"} | defaults
    return recipe


def _each_mapping(value: Any, change: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """A copy of nested lists and mappings, with `change` applied to every mapping."""
    if isinstance(value, list):
        return [_each_mapping(item, change) for item in value]
    if isinstance(value, dict):
        return change({key: _each_mapping(item, change) for key, item in value.items()})
    return value


def _without_none_options(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if key not in _ONCE_OPTIONAL or value != "none"}


def _with_first_defaults(layer: dict[str, Any]) -> dict[str, Any]:
    if layer.get("adapt") == "shift":
        layer["adapt"] = "match"
    if layer.get("adapt") in ("", "null"):
        layer["adapt"] = "none"
    options = layer.get("options") or {}
    if layer.get("method") == "adversarial" and isinstance(options, dict):
        layer["options"] = {"paced": "false"} | options
    if layer.get("method") == "probe" and isinstance(options, dict):
        layer["options"] = {"reads": "surprises"} | options
    return layer
