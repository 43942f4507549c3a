"""`nativelang audit`."""

import argparse
import dataclasses
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nativelang.cli.flags.common import add_data_argument
from nativelang.cli.flags.data import add_data_flags, data_options
from nativelang.core.display import printable, text_table
from nativelang.core.errors import InputError
from nativelang.core.progress import log
from nativelang.storage.files import check_new_file, new_file

if TYPE_CHECKING:
    from nativelang.analysis.audit import Audit

_FORMAT = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the counts and findings as JSON")
    help = "write rules that mend the labels to this file, to edit and then give as --merge-labels FILE"
    parser.add_argument("--save-labels", type=Path, metavar="FILE", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    add_data_flags(parser)


def _lines(result: "Audit") -> Iterator[str]:
    for part, counts in result.counts.items():
        rows = (
            [
                label[:60],
                f"{count['texts']:,}",
                "unknown" if count["authors"] is None else f"{count['authors']:,}",
            ]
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
        yield from (f"    {example}" for example in finding.examples[: None if finding.files else 3])


def run(args: argparse.Namespace) -> None:
    from nativelang.analysis.audit_labels import rule_lines
    from nativelang.analysis.audit_sources import audit_data

    options, rules = data_options(args), args.save_labels and args.save_labels.expanduser()
    if rules and (options.merge_labels or options.native):
        raise InputError("--save-labels lists the labels as they stand. Drop --merge-labels and --native.")
    if rules:
        check_new_file(rules, args.overwrite)
    result = audit_data(args.data, options)
    if rules:
        with new_file(rules, args.overwrite) as partial:
            partial.write_text("\n".join(rule_lines(result.labels)) + "\n", "utf-8")
        log.info("Wrote %s. Edit it, and then add --merge-labels %s to any command.", rules, rules)
    if args.json:
        findings = [*map(dataclasses.asdict, result.findings)]
        print(
            json.dumps({"format_version": _FORMAT, "counts": result.counts, "findings": findings}, indent=1)
        )
        return
    for line in _lines(result):
        # Labels and ids are the user's, and must not steer the terminal.
        print(printable(line))
