"""`nativelang export`."""

import argparse

from nativelang.cli.flags.common import add_data_argument, names, user_path
from nativelang.cli.flags.data import add_data_flags, data_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    parser.add_argument("--out", required=True, type=user_path, metavar="DIR", help="the folder to write")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export")
    parser.add_argument(
        "--configs", default="", metavar="A,B", help="protocols to write as configs, or default"
    )
    parser.add_argument("--all-folds", action="store_true", help="write a config for each fold of a protocol")
    parser.add_argument(
        "--key-file",
        type=user_path,
        metavar="FILE",
        help="the pseudonyms' key (default: one made in DIR.work)",
    )
    add_data_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nativelang.dataset_scripts.export.folder import export

    configs = export(
        args.data,
        data_options(args),
        args.out,
        configs=names(args.configs),
        all_folds=args.all_folds,
        key_file=args.key_file,
        overwrite=args.overwrite,
    )
    for config in configs:
        print(
            f"{config.name}: "
            + ", ".join(f"{rows.total():,} {split}" for split, rows in config.counts.items())
        )
    print(f"The dataset is in {args.out}.")
