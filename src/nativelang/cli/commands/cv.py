"""`nativelang cv`."""

import argparse

from nativelang.cli.flags.common import add_devices_flag, add_out_flags, user_path
from nativelang.cli.flags.data import add_data_flags, data_options
from nativelang.cli.flags.method import add_method_flags, load_target, make_plan
from nativelang.core.processes import is_main_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help="a table, folder, Hub dataset or corpus:PATH")
    add_out_flags(parser, "the folder for the results", resumable=True)
    parser.add_argument("--folds", type=int, default=5, metavar="N", help="how many folds (default: 5)")
    parser.add_argument("--folds-file", type=user_path, metavar="F", help="use the folds.json of another run")
    parser.add_argument(
        "--fold",
        type=int,
        action="append",
        default=[],
        metavar="K",
        help="run only this fold, counting from 0",
    )
    add_devices_flag(parser)
    add_method_flags(parser)
    add_data_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nativelang.core.folds import make_folds, read_folds
    from nativelang.core.storage.files import check_new_folder
    from nativelang.dataset_scripts.load import load_documents
    from nativelang.evaluation.text_report import text_report
    from nativelang.experiments.cross_validate import cross_validate
    from nativelang.experiments.results import METRICS, REPORT

    data = data_options(args)
    plan = make_plan(args, data)
    check_new_folder(args.out, args.overwrite, METRICS)
    documents = load_documents(args.data, data, "cv")
    if args.folds_file:
        documents, folds = read_folds(documents, args.folds_file)
    else:
        documents, folds = make_folds(documents, args.folds, args.seed)
    target = load_target(args, data)
    metrics = cross_validate(
        documents, folds, plan, args.out, target, only=args.fold, resume=args.resume, overwrite=args.overwrite
    )
    if is_main_process():
        print(text_report(metrics))
        print(f"The results are in {args.out}. Open {REPORT} there in a browser.")
