"""Any number of distinct, labelled texts, made by recombining a real corpus's sentences within each L1."""

import json
import random
import re
from collections import defaultdict
from pathlib import Path

from nativelang import load_corpus

_SENTENCES_PER_TEXT = 4
_TEXTS_PER_AUTHOR = 10


def write_generated(data: str, rows: int, path: Path) -> None:
    """Write JSON lines, sorted by L1 as real dumps often are. They serve for timing, never for accuracy."""
    sentences = defaultdict(list)
    for split in load_corpus(data).values():
        for row in split:
            sentences[row["label"]] += re.split(r"(?<=[.!?])\s+", row["text"])
    labels, draw = sorted(sentences), random.Random(0)
    with path.open("w", encoding="utf-8") as stream:
        for number in range(rows):
            label = labels[number * len(labels) // rows]
            text = " ".join(draw.choices(sentences[label], k=_SENTENCES_PER_TEXT))
            author = f"{label}-{number // _TEXTS_PER_AUTHOR}"
            stream.write(json.dumps({"id": number, "text": text, "label": label, "author": author}) + "\n")
