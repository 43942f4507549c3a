"""The flags of `predict` for large inputs."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from nativelang.answers.verdict import PredictSettings
from nativelang.cli.flags.common import add_devices_flag, positive, user_path
from nativelang.cli.flags.data import data_options
from nativelang.core.errors import InputError
from nativelang.core.progress import world_size

if TYPE_CHECKING:
    from nativelang.prediction.batch import Batch

_FORMATS = ("parquet", "jsonl", "csv", "tsv")


class FileOrFolder(argparse.Action):
    """Stores `out`, and whether it names a folder: one with no extension, or with a slash at its end."""

    def __call__(self, parser: Any, args: argparse.Namespace, text: Any, flag: Any = None) -> None:
        args.out = user_path(text)
        args.to_folder = text.endswith(("/", os.sep)) or not args.out.suffix


def add_batch_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("large inputs")
    group.add_argument(
        "--format", choices=_FORMATS, help="of the shards, when --out is a folder (default: parquet)"
    )
    group.add_argument("--workers", type=positive, metavar="N", help="processes (default: one per core)")
    group.add_argument("--shard-rows", type=positive, default=20_000, metavar="N", help="(default: 20000)")
    group.add_argument("--resume", action="store_true", help="go on with an interrupted run")
    group.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster; auto finds this machine's")
    add_devices_flag(parser)
    parser.set_defaults(to_folder=False)


def _on_ray(args: argparse.Namespace) -> Callable:
    from nativelang.dataset_scripts.load import is_user_file

    options = data_options(args)
    if args.input == "-" or not is_user_file(args.input) or options.split or options.protocol:
        raise InputError("--ray reads a whole file or folder that the nodes share. Save the texts as one.")
    if world_size() > 1:
        raise InputError("Ray starts its own workers. Drop --devices, or --ray.")
    from nativelang.prediction.on_ray import write_on_ray

    return partial(write_on_ray, args.ray, user_path(args.input), options.columns)


def batch_for(args: argparse.Namespace, settings: PredictSettings, row_by_row: bool) -> Batch | None:
    """The sharded run that the flags ask for, or None if the results are written in one go.

    `row_by_row` says whether each row's result can be made and written without the others.
    """
    suffix = args.out.suffix.lower()[1:] if args.out and not args.to_folder else None
    if suffix and args.format not in (None, suffix):
        raise InputError(f"--format {args.format} does not match {args.out}. Drop it, or name a folder.")
    if args.input == "-" and world_size() > 1:
        raise InputError("Several devices cannot share standard input. Save it as a file, or drop --devices.")
    if not (args.input and row_by_row and (args.to_folder or suffix in _FORMATS)):
        if args.to_folder or args.resume or args.workers or args.format or args.ray or world_size() > 1:
            raise InputError(
                "Shards, --resume, --workers, --ray and --devices need an INPUT, no --by-author, and "
                f"--out as a folder or a file in one of: {', '.join(_FORMATS)}. Change --out, or drop a flag."
            )
        return None
    from nativelang.prediction.batch import Batch
    from nativelang.prediction.shards import ModelSource

    return Batch(
        ModelSource(args.model, args.int8, args.mask),
        settings,
        args.out,
        not args.to_folder,
        f".{suffix or args.format or 'parquet'}",
        args.shard_rows,
        args.workers,
        args.resume,
        args.overwrite,
        args.keep_columns,
        args.top,
        _on_ray(args) if args.ray else None,
    )
