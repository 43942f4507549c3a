"""`nativelang markers`."""

import argparse

from nativelang.cli.flags.common import add_data_argument, add_out_flags
from nativelang.cli.flags.contrast import add_contrast_flags, contrast_options

_SHOWN = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    add_out_flags(parser, "the folder for markers.html, markers.xlsx and markers.json")
    add_contrast_flags(parser, "a feature")


def run(args: argparse.Namespace) -> None:
    from nativelang.analysis.marker_report import DATA, leading, write_markers
    from nativelang.analysis.markers import find_markers
    from nativelang.core.display import printable
    from nativelang.dataset_scripts.load import load_documents
    from nativelang.storage.files import check_new_folder

    options, reading = contrast_options(args)
    check_new_folder(args.out, args.overwrite, DATA)
    documents = load_documents(args.data, reading, "cv")
    markers = find_markers(documents, options)
    write_markers(markers, args.out, args.overwrite)
    for label, writers in markers.writers.items():
        count = sum(marker.label == label for marker in markers.found)
        print(printable(f"{label}: {count:,} marker(s), from {writers:,} writers"))
        for direction in ("overuse", "underuse"):
            if surest := leading(markers.found, label, direction)[:_SHOWN]:
                print(printable(f"  {direction:<8}  {'  |  '.join(marker.feature for marker in surest)}"))
    print(f"The results are in {args.out}. Open markers.html there in a browser, or markers.xlsx.")
