"""`nativelang errors`."""

import argparse

from nativelang.cli.flags.common import add_out_flags
from nativelang.cli.flags.contrast import add_contrast_flags, contrast_options

_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "fce:PATH, or M2 files or their folder, and a table of their L1s"
    parser.add_argument("data", nargs="+", metavar="DATA", help=help)
    add_out_flags(parser, "the folder for errors.html, errors.xlsx and errors.json")
    add_contrast_flags(parser, "a type of error")


def run(args: argparse.Namespace) -> None:
    from nativelang.analysis.error_annotations import read_annotated
    from nativelang.analysis.error_profiles import ABOUT, find_profiles, write_profiles
    from nativelang.core.display import printable
    from nativelang.storage.files import check_new_folder

    options, reading = contrast_options(args)
    check_new_folder(args.out, args.overwrite, ABOUT)
    profiles = find_profiles(read_annotated(args.data, reading), options)
    write_profiles(profiles, args.out, args.overwrite)
    for label, writers in profiles.writers.items():
        own = [error for error in profiles.found if error.label == label and error.direction]
        print(printable(f"{label}: {len(own):,} type(s) of error stand out, from {writers:,} writers"))
        for direction in ("more", "less"):
            if surest := [error.name for error in own if error.direction == direction][:_SHOWN]:
                print(printable(f"  {direction}  {'  |  '.join(surest)}"))
    print(f"The results are in {args.out}. Open errors.html there in a browser, or errors.xlsx.")
