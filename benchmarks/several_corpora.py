"""Whether an L1 that only one training corpus has collects texts from elsewhere.

    python benchmarks/several_corpora.py fce:PATH PELIC_TRAIN PELIC_TEST voice:PATH MICUSP OWN_ENGLISH

Only PELIC has Arabic writers. The outside corpora are cut down to FCE's L1s, so they have none.
"""

import argparse

import numpy as np

import nativelang


def rows(data: str, **flags: object) -> list[dict]:
    return [row for split in nativelang.load_corpus(data, **flags).values() for row in split.to_list()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("fce", "pelic_train", "pelic_test", "voice", "micusp", "own_english"):
        parser.add_argument(name)
    args = parser.parse_args()
    fce, pelic = rows(args.fce, min_authors=60), rows(args.pelic_train, drop_duplicates=True)
    labels, seen = sorted({row["label"] for row in fce}), {row["text"] for row in pelic}
    tests = {
        "VOICE": rows(args.voice, labels=labels, join_authors=True, min_words=200, first_words=1500),
        "MICUSP": rows(args.micusp, labels=labels),
        "Europarl": rows(args.own_english, labels=labels),
        "PELIC": [row for row in rows(args.pelic_test) if row["text"] not in seen],
    }
    for name, data, pooled in (
        ("FCE", fce, False),
        ("pooled", fce + pelic, True),
        ("apart", fce + pelic, False),
    ):
        model = nativelang.train(data, pool_corpora=pooled)
        for corpus, test in tests.items():
            answers = model.predict(test, min_words=1, any_language=True, min_confidence=0)
            given = np.array([answer.label for answer in answers])
            accuracy, arabic = np.mean(given == [row["label"] for row in test]), np.mean(given == "Arabic")
            print(
                f"{name}, {corpus}: {len(test)} texts, accuracy {accuracy:.3f}, {arabic:.0%} Arabic",
                flush=True,
            )


if __name__ == "__main__":
    main()
