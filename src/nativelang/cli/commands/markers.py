"""`nativelang markers`."""

import argparse

from nativelang.cli.flags.common import add_data_argument, add_out_flags, positive
from nativelang.cli.flags.data import add_data_flags, data_options

_SHOWN = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    add_data_argument(parser)
    add_out_flags(parser, "the folder for markers.html, markers.xlsx and markers.json")
    flag("--fdr", type=float, default=0.05, metavar="P", help="the false discovery rate (default: 0.05)")
    help = "writers that a feature or an L1 needs in order to be tested (default: 5)"
    flag("--min-writers", type=positive, default=5, metavar="N", help=help)
    help = "compare only writers who share this; may be repeated"
    flag("--within", action="append", choices=("prompt", "proficiency", "corpus", "domain"), help=help)
    add_data_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nativelang.core.display.printable import printable
    from nativelang.core.storage.files import check_new_folder
    from nativelang.dataset_scripts.load import load_documents
    from nativelang.markers.folder import DATA, PAGE, WORKBOOK, write_markers
    from nativelang.markers.page import leading
    from nativelang.markers.search import MarkerOptions

    options = MarkerOptions(args.fdr, args.min_writers, tuple(dict.fromkeys(args.within or ())))
    check_new_folder(args.out, args.overwrite, DATA)
    documents = load_documents(args.data, data_options(args), "cv")
    markers = write_markers(documents, options, args.out, args.overwrite)
    for label, writers in markers.writers.items():
        count = sum(marker.label == label for marker in markers.found)
        print(printable(f"{label}: {count:,} marker(s), from {writers:,} writers"))
        for direction in ("overuse", "underuse"):
            if surest := leading(markers.found, label, direction)[:_SHOWN]:
                print(printable(f"  {direction:<8}  {'  |  '.join(marker.feature for marker in surest)}"))
    print(f"The results are in {args.out}. Open {PAGE} there in a browser, or {WORKBOOK}.")
