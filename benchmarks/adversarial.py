"""Adversarial against source-only training, from FCE to PELIC and to VOICE.

    python benchmarks/adversarial.py fce:PATH --pelic TABLE... --voice voice:PATH [--seeds 0 1 2]

Both are trained for the same number of updates and keep their last weights. The target's labels
serve only to score the finished models.
"""

import argparse
import logging
from itertools import product
from pathlib import Path

from nativelang.core.documents import from_rows
from nativelang.core.progress import log
from nativelang.dataset_scripts.load import load_documents
from nativelang.dataset_scripts.options import DataOptions
from nativelang.evaluation.evaluate import score_documents
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import fit
from nativelang.metrics.score_files import write_scores
from nativelang.metrics.summary import summarise
from nativelang.metrics.text_report import headline

PELIC = DataOptions(labels=("Chinese", "Korean"), min_words=50, drop_duplicates=True, split="all")
VOICE = DataOptions(
    labels=("French", "German", "Italian", "Polish", "Spanish"),
    join_authors=True,
    min_words=200,
    first_words=1500,
    split="all",
)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("fce", metavar="DATA")
    parser.add_argument("--pelic", nargs="+", metavar="DATA")
    parser.add_argument("--voice", nargs="+", metavar="DATA")
    parser.add_argument("--model", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--epochs", type=float, default=5)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--weights", nargs="+", type=float, default=[0, 0.1], help="0 is source-only")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--out", type=Path, metavar="DIR", help="a folder for the score files")
    args = parser.parse_args()
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    options = {"model": args.model, "epochs": args.epochs, "patience": 0}
    options |= {"precision": args.precision, "scoring_precision": args.precision}
    for name, sources, data in (("PELIC", args.pelic, PELIC), ("VOICE", args.voice, VOICE)):
        if not sources:
            continue
        train = load_documents([args.fce], DataOptions(labels=data.labels), "cv")
        test = load_documents(sources, data, "cv")
        # Several files would otherwise count as several domains.
        unlabelled = from_rows({**row, "label": None, "corpus": name} for row in test.to_list())
        for seed, weight in product(args.seeds, args.weights):
            if weight:
                fitted = fit(train, Plan("adversarial", options | {"weight": weight}, seed), unlabelled)
            else:  # the same model as weight 0 gives, for half the work
                fitted = fit(train, Plan("classifier", options, seed))
            table = score_documents(fitted, test)
            print(f"{name}, seed {seed}, weight {weight:<4g} {headline(summarise(table))}", flush=True)
            if args.out:
                write_scores(table, args.out / f"{name}-seed-{seed}-weight-{weight:g}.parquet")


if __name__ == "__main__":
    main()
