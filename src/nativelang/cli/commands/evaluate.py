"""`nativelang evaluate`."""

import argparse
from dataclasses import replace

from nativelang.cli.flags.common import add_out_flags, user_path
from nativelang.cli.flags.data import add_data_flags, data_options
from nativelang.cli.flags.target import adapt_saved_model, add_target_flags
from nativelang.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a saved model's folder, or a Hub id: owner/name@revision"
    )
    parser.add_argument("data", nargs="+", metavar="DATA", help="a table, folder, Hub dataset or corpus:PATH")
    add_out_flags(parser, "the folder for the results")
    parser.add_argument(
        "--mask", action="store_true", help="also measure with names and places masked (ngram always does)"
    )
    add_target_flags(parser, saved_model=True)
    add_data_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nativelang.core.storage.files import check_new_folder, work_folder
    from nativelang.dataset_scripts.load import load_documents
    from nativelang.dataset_scripts.prepare.pipeline import about_protocol
    from nativelang.evaluation.text_report import text_report
    from nativelang.experiments.evaluate import evaluate
    from nativelang.experiments.results import METRICS, REPORT
    from nativelang.identifier import Identifier

    identifier = Identifier.from_pretrained(args.model)
    cleaning = identifier.preprocessing.cleaning
    if args.cleaning not in (None, cleaning):
        raise InputError(f"{args.model} cleans its texts with the preset {cleaning}. Leave --cleaning out.")
    data = replace(data_options(args), cleaning=cleaning)
    check_new_folder(args.out, args.overwrite, METRICS)
    documents = load_documents(args.data, data, "evaluate")
    adapt_saved_model(args, data, identifier, documents)
    work_dir, splits = work_folder(user_path(args.model)), about_protocol(data) if data.protocol else None
    metrics = evaluate(identifier, documents, args.out, work_dir, args.overwrite, args.mask, splits)
    print(text_report(metrics))
    print(f"The results are in {args.out}. Open {REPORT} there in a browser.")
