"""The commands that describe data: audit, markers and errors."""

import json
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from nativelang.analysis.options import MarkerOptions
from nativelang.cli import flags
from nativelang.core.display import printable, text_table
from nativelang.core.errors import InputError
from nativelang.core.progress import log
from nativelang.dataset_scripts.load import load_documents
from nativelang.dataset_scripts.options import DataOptions
from nativelang.storage.files import check_new_file, check_new_folder, new_file

if TYPE_CHECKING:
    from nativelang.analysis.audit import Audit

_AUDIT_FORMAT = 1
_ONE_COLUMN = {"action": "append", "type": str, "metavar": "COLUMN"}  # a header may hold a comma


def audit_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the counts and findings as JSON")
    help = "write rules that mend the labels to this file, to edit and then give as --merge-labels FILE"
    parser.add_argument("--save-labels", type=flags.user_path, metavar="FILE", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    flags.add_data(parser)


def _audit_lines(result: "Audit") -> Iterator[str]:
    for part, counts in result.counts.items():
        rows = []
        for label, count in counts.items():
            authors = "unknown" if count["authors"] is None else f"{count['authors']:,}"
            rows.append([label[:60], f"{count['texts']:,}", authors])
        yield part
        yield from textwrap.indent(text_table(["L1", "texts", "authors"], rows, "lrr"), "  ").splitlines()
        yield ""
    yield "Findings" if result.findings else "No findings."
    for finding in result.findings:
        yield from textwrap.wrap(
            finding.message, 100, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
        )
        yield from (f"    {example}" for example in finding.examples[: None if finding.files else 3])


def audit(args: Namespace) -> None:
    from nativelang.analysis.audit import audit_data
    from nativelang.analysis.audit_labels import rule_lines

    options, rules = flags.data_options(args), args.save_labels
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
        report = {"counts": result.counts, "findings": [asdict(finding) for finding in result.findings]}
        print(json.dumps({"format_version": _AUDIT_FORMAT, **report}, indent=1))
    else:
        print(*map(printable, _audit_lines(result)), sep="\n")


def contrast_options(args: Namespace) -> tuple[MarkerOptions, DataOptions]:
    """For `markers` and `errors`, which both compare each L1's writers with the rest."""
    data_options, within = flags.data_options(args).controlling_for(args.within or ())
    domain = data_options.domain_column
    options = flags.read_options(args, MarkerOptions, within=within, domain_columns=domain)
    return options, data_options


def _print_surest(direction: str, names: Sequence[str]) -> None:
    if names:
        print(printable(f"  {direction}  {'  |  '.join(names)}"))


def markers_flags(parser: ArgumentParser) -> None:
    flags.add_out_flags(parser, "the folder for markers.html, markers.xlsx and markers.json")
    flags.add_options(parser, MarkerOptions, within=_ONE_COLUMN)
    flags.add_data(parser)


def markers(args: Namespace) -> None:
    from nativelang.analysis.markers import DATA, find_markers, leading, write_markers

    options, data_options = contrast_options(args)
    check_new_folder(args.out, args.overwrite, DATA)
    result = find_markers(load_documents(args.data, data_options, "cv"), options)
    write_markers(result, args.out, args.overwrite)
    for label, writers in result.writers.items():
        count = sum(marker.label == label for marker in result.found)
        print(printable(f"{label}: {count:,} marker(s), from {writers:,} writers"))
        for direction in ("overuse", "underuse"):
            surest = leading(result.found, label, direction)[:4]
            _print_surest(f"{direction:<8}", [marker.feature for marker in surest])
    print(f"The results are in {args.out}. Open markers.html there in a browser, or markers.xlsx.")


def errors_flags(parser: ArgumentParser) -> None:
    flags.add_out_flags(parser, "the folder for errors.html, errors.xlsx and errors.json")
    flags.add_options(parser, MarkerOptions, within=_ONE_COLUMN)
    flags.add_data(parser, "fce:PATH, or M2 files or their folder, and a table of their L1s")


def errors(args: Namespace) -> None:
    from nativelang.analysis.error_annotations import read_annotated
    from nativelang.analysis.error_profiles import ABOUT, find_profiles, write_profiles

    options, data_options = contrast_options(args)
    check_new_folder(args.out, args.overwrite, ABOUT)
    profiles = find_profiles(read_annotated(args.data, data_options), options)
    write_profiles(profiles, args.out, args.overwrite)
    for label, writers in profiles.writers.items():
        own = [error for error in profiles.found if error.label == label and error.direction]
        print(printable(f"{label}: {len(own):,} type(s) of error stand out, from {writers:,} writers"))
        for direction in ("more", "less"):
            _print_surest(direction, [error.name for error in own if error.direction == direction][:3])
    print(f"The results are in {args.out}. Open errors.html there in a browser, or errors.xlsx.")
