"""Flags that several commands share."""

import argparse
from pathlib import Path


def user_path(text: str) -> Path:
    return Path(text).expanduser()


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def add_out_flags(parser: argparse.ArgumentParser, help: str, resumable: bool = False) -> None:
    parser.add_argument("--out", required=True, type=user_path, metavar="DIR", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result")
    if resumable:
        parser.add_argument("--resume", action="store_true", help="go on with an interrupted run")


def add_devices_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--devices", type=positive, default=1, metavar="N", help="GPUs or CPU processes, through Accelerate"
    )
