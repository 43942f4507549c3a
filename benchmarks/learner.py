"""How a ready model does on real learners, fluent writers and natives."""

import argparse
import random
from collections import defaultdict

import numpy as np
from real_texts import add_corpus_arguments, fluent_writers, learners
from tabulate import tabulate

from nativelang import Identifier

LENGTHS = (25, 50, 100, 200)


def ranks(answers, rows, others=None):
    """The place of each true L1 among all L1s, or among itself and so many others drawn at random."""
    chance, found = random.Random(0), []
    for answer, row in zip(answers, rows, strict=True):
        scores = answer.probabilities or {row["label"]: 0, "no answer": 1}
        rivals = [label for label in scores if label != row["label"]]
        rivals = chance.sample(rivals, min(others, len(rivals))) if others else rivals
        found.append(1 + sum(scores[label] > scores[row["label"]] for label in rivals))
    return np.array(found)


def figures(answers, rows):
    places, labelled = ranks(answers, rows), np.array([answer.status == "ok" for answer in answers])
    return {
        "texts": len(rows),
        "likeliest": np.mean(places == 1),
        "first three": np.mean(places <= 3),
        "of 3": np.mean(ranks(answers, rows, 2) == 1),
        "of 4": np.mean(ranks(answers, rows, 3) == 1),
        "confidence": np.mean([max((answer.probabilities or {"": 0}).values()) for answer in answers]),
        "labelled": labelled.mean(),
        "of those, right": np.mean(places[labelled] == 1) if labelled.any() else None,
        "no sign": np.mean([answer.doubt == "no_sign" for answer in answers]),
        "unfamiliar": np.mean([bool(answer.unfamiliar) for answer in answers]),
    }


def show(rows):
    print(tabulate(rows, "keys", "github", floatfmt=".3f"), end="\n\n")


def by_length(model, name, rows):
    found = {"first words": name}
    for length in LENGTHS:
        long_enough = [row for row in rows if len(row["text"].split()) >= length]
        answers = model.predict([" ".join(row["text"].split()[:length]) for row in long_enough])
        found[length] = np.mean(ranks(answers, long_enough) == 1)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument("--model", default="learner")
    args = parser.parse_args()
    model, fluent = Identifier.from_pretrained(args.model), fluent_writers(args)

    def known(corpora):
        return {name: [row for row in rows if row["label"] in model.labels] for name, rows in corpora.items()}

    corpora = known(learners(args))
    answers = {name: model.predict(rows) for name, rows in corpora.items()}
    all_answers, all_rows = ([one for part in parts.values() for one in part] for parts in (answers, corpora))
    table = [{"corpus": name} | figures(answers[name], rows) for name, rows in corpora.items()]
    table.append({"corpus": "all learners"} | figures(all_answers, all_rows))
    show(
        table
        + [{"corpus": name} | figures(model.predict(rows), rows) for name, rows in known(fluent).items()]
    )

    natives = {name: [row for row in rows if row["label"] == "English"] for name, rows in fluent.items()}
    shares = []
    for name, rows in natives.items():
        said = model.predict(rows)
        labelled, no_sign = [one.status == "ok" for one in said], [one.doubt == "no_sign" for one in said]
        shares.append(
            {"natives": name, "texts": len(rows), "labelled": np.mean(labelled), "no sign": np.mean(no_sign)}
        )
    show(shares)
    show([by_length(model, name, rows) for name, rows in corpora.items()])

    right = defaultdict(list)
    for row, place in zip(all_rows, ranks(all_answers, all_rows), strict=True):
        right[row["label"]].append(place == 1)
    show(
        [
            {"L1": label, "texts": len(found), "likeliest": np.mean(found)}
            for label, found in sorted(right.items())
        ]
    )


if __name__ == "__main__":
    main()
