"""The commands that describe data: audit, markers and errors."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

from nativelang.analysis import WORDINGS
from nativelang.analysis.options import MarkerOptions
from nativelang.cli import flags
from nativelang.core import InputError, log
from nativelang.core.display import printable_lines, render, text_table
from nativelang.dataset_scripts.load import load_documents
from nativelang.storage.files import check_new_file, check_new_folder, new_file

_AUDIT_FORMAT = 1
_ONE_COLUMN = {"action": "append", "type": str, "metavar": "COLUMN"}  # a header may hold a comma


def audit_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the counts and findings as JSON")
    help = "write rules that mend the labels to this file, to edit and then give as --merge-labels FILE"
    parser.add_argument("--save-labels", type=flags.user_path, metavar="FILE", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    flags.add_data(parser)


def _show(template: str, **values: Any) -> None:
    print(printable_lines(render("analysis", template, **values)), end="")


def audit(args: Namespace) -> None:
    from nativelang.analysis.audit import audit_data
    from nativelang.dataset_scripts.prepare.steps import listed

    options, rules = flags.data_options(args), args.save_labels
    if rules and (options.merge_labels or options.native):
        raise InputError("--save-labels lists the labels as they stand. Drop --merge-labels and --native.")
    if rules:
        check_new_file(rules, args.overwrite)
    result = audit_data(args.data, options)
    if rules:
        values = {"checks": result.labels, "faults": WORDINGS["label_faults"], "listed": listed}
        with new_file(rules, args.overwrite) as partial:
            partial.write_text(render("analysis", "labels.txt.jinja", **values), "utf-8")
        log.info("Wrote %s. Edit it, and then add --merge-labels %s to any command.", rules, rules)
    if args.json:
        report = {"counts": result.counts, "findings": [asdict(finding) for finding in result.findings]}
        print(json.dumps({"format_version": _AUDIT_FORMAT, **report}, indent=1))
    else:
        _show("audit.txt.jinja", table=text_table, **vars(result))


def _add_contrast_flags(parser: ArgumentParser, name: str) -> None:
    flags.add_out_flags(parser, f"the folder for {name}.html, {name}.xlsx and {name}.json")
    flags.add_options(parser, MarkerOptions, within=_ONE_COLUMN, ignore=_ONE_COLUMN)


def markers_flags(parser: ArgumentParser) -> None:
    _add_contrast_flags(parser, "markers")
    help = "also test the patterns in this tab-separated file"
    parser.add_argument("--patterns", type=flags.user_path, metavar="FILE", help=help)
    flags.add_data(parser)


def markers(args: Namespace) -> None:
    from nativelang.analysis.context import with_all_columns
    from nativelang.analysis.markers import DATA, find_markers, write_markers
    from nativelang.answers.reasons import read_patterns

    options = flags.read_options(args, MarkerOptions)
    check_new_folder(args.out, args.overwrite, DATA)
    patterns = read_patterns(args.patterns) if args.patterns else []
    documents = load_documents(args.data, with_all_columns(flags.data_options(args)), "cv")
    result, concordance = find_markers(documents, options, patterns)
    write_markers(result, concordance, patterns, args.out, args.overwrite)
    _show("summary.txt.jinja", command="markers", out=args.out, **vars(result))


def errors_flags(parser: ArgumentParser) -> None:
    _add_contrast_flags(parser, "errors")
    flags.add_data(parser, "fce:PATH, or M2 files or their folder, and a table of their L1s")


def errors(args: Namespace) -> None:
    from nativelang.analysis.error_annotations import read_annotated
    from nativelang.analysis.error_profiles import ABOUT, find_profiles, write_profiles

    options = flags.read_options(args, MarkerOptions)
    check_new_folder(args.out, args.overwrite, ABOUT)
    profiles = find_profiles(read_annotated(args.data, flags.data_options(args)), options)
    write_profiles(profiles, args.out, args.overwrite)
    _show("summary.txt.jinja", command="errors", out=args.out, **vars(profiles))
