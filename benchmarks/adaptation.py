"""Macro F1 of a model trained on FCE and tested on VOICE and PELIC, by way of adapting.

python benchmarks/adaptation.py fce:PATH --voice voice:PATH --pelic TABLE... [--method M]

Only the rows marked "true mix" use the target's labels, and then only their counts.
"""

import argparse
from collections import Counter

from nativelang.core.answers.shift import Adaptation
from nativelang.core.documents import column, without_labels
from nativelang.dataset_scripts.load import DataOptions, load_documents
from nativelang.evaluation.summary import summarise
from nativelang.evaluation.text_report import headline
from nativelang.training.adapt import adapt
from nativelang.training.fit import fit
from nativelang.training.plan import Plan
from nativelang.training.scoring import score_table

VOICE = DataOptions(
    labels=("French", "German", "Italian", "Polish", "Spanish"),
    join_authors=True,
    min_words=200,
    first_words=1500,
)
PELIC = DataOptions(labels=("Chinese", "Korean"), min_words=50, drop_duplicates=True, split="all")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("fce", metavar="DATA")
    parser.add_argument("--voice", nargs="+", required=True, metavar="DATA")
    parser.add_argument("--pelic", nargs="+", required=True, metavar="DATA")
    parser.add_argument("--method", default="ngram")
    args = parser.parse_args()
    for name, sources, options in (("VOICE", args.voice, VOICE), ("PELIC", args.pelic, PELIC)):
        train = load_documents([args.fce], DataOptions(labels=options.labels), "cv")
        test = load_documents(sources, options, "cv")
        target, counts = without_labels(test), dict(Counter(column(test, "label")))
        print(f"{name}: {len(test):,} texts, {counts}")
        plain = fit(train, Plan(args.method)).identifier
        for adaptation in (
            Adaptation("none"),
            *(Adaptation(mode, mix) for mode in ("shift", "self-train") for mix in (None, counts)),
        ):
            if adaptation.mode == "self-train":
                identifier = fit(
                    train, Plan(args.method, adapt=adaptation.mode, target_mix=adaptation.mix), target
                ).identifier
            else:
                adapt(identifier := plain, target, adaptation)
            title = f"{adaptation.mode}{', true mix' if adaptation.mix else ''}"
            print(
                f"  {title:<22} {headline(summarise(score_table(identifier, test, 'held-out')))}", flush=True
            )


if __name__ == "__main__":
    main()
