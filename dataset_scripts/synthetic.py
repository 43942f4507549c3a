"""A seeded generator of synthetic learner text, for the demo and for tests.

No person wrote these texts. Each L1 is given a few caricatured transfer errors, which its writers
make at their own rates, so the truth is known. Scores on them say nothing about real learners.
"""

import random
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

CORPUS = "synthetic"
_PARTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
PLANTED_ERRORS: dict[str, list[list[str]]] = _PARTS["errors"]


def _text(chance: random.Random, label: str, prompt: str, sentences: int, rate: float, habit: str) -> str:
    written = []
    for _ in range(sentences):
        sentence = chance.choice(_PARTS["sentences"]).format(
            noun=chance.choice(_PARTS["nouns"][prompt]),
            adjective=chance.choice(_PARTS["adjectives"]),
            number=chance.choice(_PARTS["numbers"]),
        )
        for source, errors in PLANTED_ERRORS.items():
            for pattern, error in errors:
                # Everyone slips into the others' errors now and then, so no single one is proof.
                if chance.random() < (rate if source == label else rate / 15):
                    sentence = re.sub(pattern, error, sentence)
        if chance.random() < 0.15 and not sentence.startswith(("However", "But")):
            opening = "I" if sentence.startswith("I ") else sentence[0].lower()
            sentence = f"{habit}, {opening}{sentence[1:]}"
        written.append(sentence)
    return " ".join(written)


def synthetic_rows(
    writers: int = 20,
    texts: int = 3,
    sentences: int = 8,
    labels: Sequence[str] = tuple(PLANTED_ERRORS),
    seed: int = 0,
) -> list[dict[str, str]]:
    """Make synthetic learner texts, as in `synthetic_rows(writers=5, labels=["French", "German"])`.

    Args:
        writers: The number of writers of each L1.
        texts: The number of texts by each writer.
        sentences: The number of sentences in each text.
        labels: The L1s, from PLANTED_ERRORS.
        seed: Each seed gives other writers.

    Returns:
        A dict for each text, with the fields of a document.
    """
    chance = random.Random(seed)
    rows = []
    for label in labels:
        for _ in range(writers):
            author = f"synthetic-{chance.getrandbits(48):012x}"
            level, rate = chance.choice([("low", 0.8), ("medium", 0.6), ("high", 0.4)])
            habit = chance.choice(_PARTS["habits"])
            for number in range(texts):
                prompt = chance.choice(sorted(_PARTS["nouns"]))
                text = _text(chance, label, prompt, sentences, rate, habit)
                fields = {"label": label, "author": author, "prompt": prompt, "proficiency": level}
                rows.append({"id": f"{author}-{number}", "text": text, "corpus": CORPUS, **fields})
    return rows
