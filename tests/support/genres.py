"""Synthetic corpora whose genre shows in planted words."""

import random

import numpy as np

from nativelang.dataset_scripts.synthetic import synthetic_rows

CUES = {"diary": ["dear", "diary", "today", "mood"], "speech": ["madam", "president", "vote", "motion"]}


def corpus(name, labels, seed, writers=15, genre=None, sentences=8):
    """Rows of one text a writer. With a genre, every text ends in some of its words."""
    chance = random.Random(seed)
    rows = synthetic_rows(writers, 1, sentences, labels, seed)
    endings = (" " + " ".join(chance.choices(CUES[genre], k=12)) + "." if genre else "" for _ in rows)
    return [row | {"corpus": name, "text": row["text"] + end} for row, end in zip(rows, endings, strict=True)]


def answers(model, rows):
    predictions = model.predict(
        [row["text"] for row in rows], min_words=1, any_language=True, min_confidence=0
    )
    return np.array([prediction.label for prediction in predictions])


def accuracy(model, rows):
    return np.mean(answers(model, rows) == [row["label"] for row in rows])
