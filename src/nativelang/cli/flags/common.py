"""Flags that several commands share."""

import argparse
import sys
from pathlib import Path
from typing import Any

from nativelang.core.progress import world_size
from nativelang.ready.catalog import MODELS, LicenceNeeded, model_folder


def user_path(text: str) -> Path:
    return Path(text).expanduser()


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number such as 0.9 or 90%") from None


def shares(text: str, unstated: str = "") -> dict[str, float]:
    """L1s with their shares. One that stands alone has the share `unstated`, if there is one."""
    pairs = [entry.rsplit("=", 1) if "=" in entry else (entry, unstated) for entry in names(text)]
    found = {name.strip(): share(value.strip()) for name, value in pairs if name and value}
    if not pairs or len(found) < len(pairs):
        raise argparse.ArgumentTypeError("give each L1 once with its share, as in Spanish=0.6,French=30%")
    return found


def add_out_flags(
    parser: argparse.ArgumentParser, help: str, resumable: bool = False, required: bool = True
) -> None:
    parser.add_argument("--out", required=required, type=user_path, metavar="DIR", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result")
    if resumable:
        parser.add_argument("--resume", action="store_true", help="go on with an interrupted run")


def add_devices_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--devices", type=positive, default=1, metavar="N", help="GPUs or CPU processes, through Accelerate"
    )


def add_data_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help="a table, folder, Hub dataset or corpus:PATH")


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    help = f"{', '.join(MODELS)}, a model's folder, owner/name[@revision], or llm:NAME"
    parser.add_argument("model", metavar="MODEL", help=help)


def add_licence_flag(parser: argparse.ArgumentParser) -> None:
    """For the commands that have no data flags."""
    help = "accept the licence of fce or pelic, so that it can be downloaded"
    parser.add_argument("--accept-licence", "--accept-license", action="store_true", help=help)


def agree(needed: LicenceNeeded) -> None:
    """Ask a person at a terminal. Anything but a yes raises `needed`."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() and world_size() == 1):
        raise needed
    print(f"{needed.terms}\nDo you accept it? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise needed


def build_if_needed(args: argparse.Namespace) -> None:
    """After this, MODEL loads with no question, in workers too."""
    if args.model in MODELS:
        try:
            model_folder(args.model, accept_licence=bool(args.accept_licence))
        except LicenceNeeded as needed:
            agree(needed)
            model_folder(args.model, accept_licence=True)


def keywords(args: argparse.Namespace, *flags: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in flags}
