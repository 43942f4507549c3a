"""`nativelang train`."""

import argparse
import shlex

from nativelang.cli.flags.common import add_devices_flag, add_out_flags
from nativelang.cli.flags.data import add_data_flags, data_options
from nativelang.cli.flags.method import add_method_flags, load_target, make_plan
from nativelang.core.printable import printable
from nativelang.core.processes import is_main_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help="a table, folder, Hub dataset or corpus:PATH")
    add_out_flags(parser, "the folder of the new model", resumable=True)
    add_devices_flag(parser)
    add_method_flags(parser)
    add_data_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nativelang.core.storage.files import check_new_folder
    from nativelang.core.storage.manifest import MANIFEST
    from nativelang.dataset_scripts.load import load_documents
    from nativelang.training.fit import train

    data = data_options(args)
    plan = make_plan(args, data)
    check_new_folder(args.out, args.overwrite, MANIFEST)
    documents = load_documents(args.data, data, "train")
    fitted = train(
        documents, plan, args.out, load_target(args, data), resume=args.resume, overwrite=args.overwrite
    )
    if is_main_process():
        print(f"Trained {plan.method} on {len(documents):,} documents, and saved it in {args.out}.")
        print(printable(f"It knows {', '.join(fitted.identifier.labels)}."))
        print(f'Try: nativelang predict {shlex.quote(str(args.out))} --text "..."')
