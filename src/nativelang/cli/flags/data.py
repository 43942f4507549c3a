"""The flags of every command that reads data. There is one for each field of DataOptions."""

import argparse
import dataclasses
from typing import Any

from nativelang.core.options import build_options
from nativelang.dataset_scripts.options import DataOptions

# Each group of flags, by the field that opens it.
_GROUPS = {
    "text_column": "reading the data",
    "cleaning": "preparing the data",
    "protocol": "splitting the data",
}


def add_data_flags(parser: argparse.ArgumentParser, filters: bool = True) -> None:
    """Without `filters`, the flags that would drop or change rows are left out, as `predict` needs."""
    for field in dataclasses.fields(DataOptions):
        if field.name in _GROUPS:
            group = parser.add_argument_group(_GROUPS[field.name])
        if not filters and (group.title == _GROUPS["cleaning"] or field.name == "save_splits"):
            continue
        flags = ["--" + field.name.replace("_", "-")]
        flags += ["--accept-license"] if field.name == "accept_licence" else []
        help = field.metadata["help"]
        if field.type is bool:
            group.add_argument(*flags, action="store_true", default=None, help=help)
        elif isinstance(field.default, tuple):
            group.add_argument(*flags, action="append", metavar="A,B", help=help)
        else:
            kind = "N" if field.type in (int, int | None) else "FILE" if "save" in field.name else "NAME"
            group.add_argument(*flags, metavar=kind, help=help)


def data_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The data flags that were given, by the names of DataOptions."""
    given = {field.name: getattr(args, field.name, None) for field in dataclasses.fields(DataOptions)}
    return {
        name: ",".join(value) if isinstance(value, list) else value
        for name, value in given.items()
        if value is not None
    }


def data_options(args: argparse.Namespace) -> DataOptions:
    return build_options(DataOptions, data_keywords(args), "the data")
