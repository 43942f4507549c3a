"""`nativelang audit`."""

import argparse
import dataclasses
import json
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nativelang.cli.flags.common import add_data_argument
from nativelang.cli.flags.data import add_data_flags, data_options
from nativelang.core.display.printable import printable
from nativelang.core.display.text_table import text_table

if TYPE_CHECKING:
    from nativelang.audit.findings import Audit

_FORMAT = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the counts and findings as JSON")
    add_data_flags(parser)


def _lines(result: "Audit") -> Iterator[str]:
    for part, counts in result.counts.items():
        rows = (
            [label, f"{count['texts']:,}", "unknown" if count["authors"] is None else f"{count['authors']:,}"]
            for label, count in counts.items()
        )
        yield part
        yield from textwrap.indent(text_table(["L1", "texts", "authors"], rows, "lrr"), "  ").splitlines()
        yield ""
    yield "Findings" if result.findings else "No findings."
    for finding in result.findings:
        yield from textwrap.wrap(
            finding.message, 100, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
        )
        yield from (f"    {example}" for example in finding.examples[:3])


def run(args: argparse.Namespace) -> None:
    from nativelang.audit.parts import audit_data

    result = audit_data(args.data, data_options(args))
    if args.json:
        print(json.dumps({"format_version": _FORMAT, **dataclasses.asdict(result)}, indent=1))
        return
    for line in _lines(result):
        # Labels and ids are the user's, and must not steer the terminal.
        print(printable(line))
