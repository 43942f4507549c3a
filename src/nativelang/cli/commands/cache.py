"""`nativelang cache`."""

import argparse
import shutil
from pathlib import Path

from nativelang.core.display.printable import printable
from nativelang.core.display.text_table import text_table
from nativelang.core.errors import InputError
from nativelang.core.storage.cache import PARTS, cache_root


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = f"delete these parts, of {', '.join(PARTS)} (default: all but models)"
    parser.add_argument("--clear", nargs="*", choices=PARTS, metavar="PART", help=help)


def _folders(part: str) -> list[Path]:
    return [folder for name in PARTS[part][0] if (folder := cache_root() / name).is_dir()]


def _size(part: str) -> str:
    sizes = [file.stat().st_size for top in _folders(part) for file in top.rglob("*") if file.is_file()]
    return f"{sum(sizes) / 1e6:,.1f} MB" if sizes else "empty"


def _clear(parts: list[str]) -> None:
    # NATIVELANG_CACHE may name a folder in which datasets/ or downloads/ is the user's own.
    ours = {folder for part in PARTS for folder in _folders(part)} | {cache_root() / "lost+found"}
    if others := set(cache_root().glob("[!.]*")) - ours:
        raise InputError(
            f"{cache_root()} holds {min(others).name}, which is no part of a cache, so nothing was deleted. "
            "Move it, or delete the folders yourself."
        )
    for part in parts:
        size = _size(part)
        # The folders themselves stay, since one may be a link to a larger disk.
        for entry in [entry for folder in _folders(part) for entry in folder.iterdir()]:
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()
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
