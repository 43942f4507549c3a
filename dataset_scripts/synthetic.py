"""A seeded generator of synthetic learner text, for the demo and for tests.

No person wrote these texts. Each L1 is given a few caricatured transfer errors, which its writers
make at their own rates, so the truth is known. Scores on them say nothing about real learners.
"""

import random
import re
from collections.abc import Sequence

CORPUS = "synthetic"

# Each error is a pattern in the correct sentence, and what the writer puts instead.
PLANTED_ERRORS: dict[str, list[tuple[str, str]]] = {
    "French": [
        (r"\binformation\b", "informations"),
        (r"([?!])", r" \1"),
        (r"\bfor (\w+ years)", r"since \1"),
    ],
    "German": [(r"(think|know|hope) that", r"\1, that"), (r"\bget\b", "become"), (r"\bwhich\b", "what")],
    "Japanese": [(r"\breally\b", "rearry"), (r"^However", "But"), (r"\b(friend|thing|year)s\b", r"\1")],
    "Russian": [(r"\b(the|an?) ", ""), (r" is (very|really)", r" \1"), (r"\bfeel\b", "feel myself")],
    "Spanish": [(r"^It is", "Is"), (r"\bdepends on\b", "depends of"), (r"\bpeople are\b", "people is")],
}

_PROMPTS = {
    "city": ["museum", "market", "station", "library", "park", "bridge"],
    "school": ["course", "lesson", "project", "classroom", "timetable", "test"],
    "travel": ["journey", "hotel", "train", "beach", "ticket", "village"],
    "work": ["job", "meeting", "company", "salary", "contract", "factory"],
}
_ADJECTIVES = ["good", "useful", "strange", "modern", "cheap", "difficult", "pleasant", "busy"]
_NUMBERS = ["two", "three", "five", "ten"]
_SENTENCES = [
    "I think that the {noun} is very {adjective}.",
    "It is really {adjective} to get information about a {noun}.",
    "However, the choice depends on the {noun} and on other things.",
    "My friends have talked about this {noun} for {number} years!",
    "Do you know that people are happy with the {noun}?",
    "I feel better in a {noun} which is really {adjective}.",
    "It is a {adjective} {noun}, and I hope that we get another one.",
    "However, people are asking for more information!",
    "Is the {noun} which my friends like still {adjective}?",
    "It is true that I feel tired, but that depends on the {noun}.",
    "We have needed a {adjective} {noun} for {number} years.",
    "Last week my sister wrote to me about her {noun}.",
]
# Habits belong to a writer and not to an L1. A split that lets a writer onto both sides learns them.
_HABITS = ["Well", "Anyway", "Honestly", "Of course", "In fact", "By the way", "Besides", "After all"]


def _text(chance: random.Random, label: str, prompt: str, sentences: int, rate: float, habit: str) -> str:
    written = []
    for _ in range(sentences):
        sentence = chance.choice(_SENTENCES).format(
            noun=chance.choice(_PROMPTS[prompt]),
            adjective=chance.choice(_ADJECTIVES),
            number=chance.choice(_NUMBERS),
        )
        for source, errors in PLANTED_ERRORS.items():
            for pattern, error in errors:
                # Everyone slips into the others' errors now and then, so no single one is proof.
                if chance.random() < (rate if source == label else rate / 15):
                    sentence = re.sub(pattern, error, sentence)
        if chance.random() < 0.15 and not sentence.startswith(("However", "But")):
            sentence = (
                f"{habit}, {sentence if sentence.startswith('I ') else sentence[0].lower() + sentence[1:]}"
            )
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
            habit = chance.choice(_HABITS)
            for number in range(texts):
                prompt = chance.choice(sorted(_PROMPTS))
                text = _text(chance, label, prompt, sentences, rate, habit)
                fields = {"label": label, "author": author, "prompt": prompt, "proficiency": level}
                rows.append({"id": f"{author}-{number}", "text": text, "corpus": CORPUS, **fields})
    return rows
