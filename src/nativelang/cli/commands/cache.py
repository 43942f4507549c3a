"""`nativelang cache`."""

import argparse

from nativelang.core.display import printable, text_table
from nativelang.storage.cache import PARTS, cache_root, entries, remove


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = f"delete these parts, of {', '.join(PARTS)} (default: all but models)"
    parser.add_argument("--clear", nargs="*", choices=PARTS, metavar="PART", help=help)


def _size(part: str) -> str:
    paths = (path for entry in entries(part) for path in (entry, *entry.rglob("*")))
    sizes = [path.stat().st_size for path in paths if path.is_file()]
    return f"{sum(sizes) / 1e6:,.1f} MB" if sizes else "empty"


def _clear(parts: list[str]) -> None:
    for part in parts:
        size = _size(part)
        for entry in entries(part):
            remove(entry)
        if size != "empty":
            print(f"Deleted {part} ({size}).")


def run(args: argparse.Namespace) -> None:
    if args.clear is not None:
        # A model that is built again needs its corpus, and a later release may build it differently.
        _clear(args.clear or [part for part in PARTS if part != "models"])
    print(f"The cache is in {printable(str(cache_root()))}.")
    rows = [(part, _size(part), holds) for part, (_, holds) in PARTS.items()]
    print(text_table(("part", "size", "holds"), rows, "lr"))
    if args.clear is None:
        print("To empty all but the models, run this while nothing else runs: nativelang cache --clear")
