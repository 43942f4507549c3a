"""Everything that brings what an earlier release stored up to today's format.

Each function runs when a file is loaded, and the file itself is left as it is. No other module knows
about old formats.
"""

from collections.abc import Callable
from typing import Any

# These options once took "none" for their default.
_ONCE_OPTIONAL = ("paced", "reads", "width", "four_bit")
# The defaults that these methods had up to format 2 of recipes.
_FORMER_OPTIONS = {
    "stack": {"balanced": "true"},
    "distilled": {"model": "sentence-transformers/all-MiniLM-L6-v2"},
}


def migrate_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """A saved model's manifest. Formats 1 and 2 did not record that a model kept the typography."""
    preprocessing = {"typography": "kept"} | manifest["preprocessing"]
    # Only a ready model for learners has this figure, and those were once built without masking.
    if "held_out_accuracy" in manifest.get("training", {}):
        preprocessing["mask"] = True
    return manifest | {"preprocessing": preprocessing}


def migrate_probe(description: dict[str, Any]) -> dict[str, Any]:
    """A saved probe's description. In format 1 every probe read surprises."""
    return {"reads": "surprises", "layers": None} | description


def migrate_seen(seen: dict[str, Any]) -> dict[str, Any]:
    """What a model has seen. Format 1 had one record, of names and whole texts alone."""
    if "records" in seen:
        return seen
    record = {key: seen[key] for key in ("salt", "authors", "texts")}
    return seen | {"records": [record | {"naming": "names" if seen["authors"] else None}]}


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


def migrate_cell(cell: dict[str, Any], version: int) -> dict[str, Any]:
    """A recipe's cell, with its layers merged. Format 1 kept all words. Up to 2, `native` did not mask."""
    if version == 1 and isinstance(data := cell.get("data") or {}, dict):
        cell = cell | {"data": {"keep_all_words": "true"} | data}
    return cell if version > 2 else {"mask": "false"} | _with_former_options(cell)


def _with_former_options(system: Any, has_checkpoint: bool = False) -> Any:
    """A cell, a member or a teacher, which is a mapping or a string such as "stack cost=2".

    `has_checkpoint` says that its stack hands a checkpoint down, which then wins over the former one.
    """
    name = str(system.get("method") if isinstance(system, dict) else system).strip().partition(" ")[0]
    former = {} if name == "distilled" and has_checkpoint else _FORMER_OPTIONS.get(name, {})
    if isinstance(system, str):  # of two values for one option, the later holds
        return system.replace(name, " ".join([name, *map("=".join, former.items())]), 1)
    if not isinstance(system, dict) or not isinstance(system.get("options", {}), dict):
        return system  # it is refused later, with the cause
    options: dict[str, Any] = former | system.get("options", {})
    if "teacher" in options:
        options["teacher"] = _with_former_options(options["teacher"])
    if isinstance(members := options.get("members"), str):
        members = [member for member in members.split(",") if member.strip()]
    if isinstance(members, list):
        options["members"] = [_with_former_options(member, "model" in options) for member in members]
    return system | {"options": options}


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
