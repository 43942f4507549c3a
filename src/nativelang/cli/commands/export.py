"""`nativelang export`."""

import argparse

from nativelang.cli.flags.common import add_data_argument, add_out_flags, keywords, names, user_path
from nativelang.cli.flags.data import add_data_flags, data_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    add_out_flags(parser, "the folder to write")
    parser.add_argument(
        "--configs", default="", metavar="A,B", help="protocols to write as configs, or default"
    )
    parser.add_argument("--all-folds", action="store_true", help="write a config for each fold of a protocol")
    help = "the pseudonyms' key (default: one made in DIR.work)"
    parser.add_argument("--key-file", type=user_path, metavar="FILE", help=help)
    add_data_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nativelang.dataset_scripts.export import export

    own = keywords(args, "all_folds", "key_file", "overwrite")
    configs = export(args.data, data_options(args), args.out, configs=names(args.configs), **own)
    for config in configs:
        sizes = (f"{rows.total():,} {split}" for split, rows in config.counts.items())
        print(f"{config.name}: {', '.join(sizes)}")
    print(f"The dataset is in {args.out}.")
