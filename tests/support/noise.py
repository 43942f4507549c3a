"""Made-up texts whose labels are random, so that only a leak can score above chance."""

import random

L1S = ("French", "German", "Thai")
_LETTERS = random.Random(0)
_WORDS = ["".join(_LETTERS.choices("aeioubdgklmnprst", k=6)) for _ in range(3000)]
_WEIGHTS = [1 / rank for rank in range(1, len(_WORDS) + 1)]


def words(count, draw):
    return draw.choices(_WORDS, _WEIGHTS, k=count)


def noise_rows(writers=90, texts=2, seed=0):
    """Every writer has favourite words, by which a model knows them again."""
    draw, rows = random.Random(seed), []
    for writer in range(writers):
        favourites = draw.sample(_WORDS[300:], 6)
        for _ in range(texts):
            text = " ".join(draw.sample(words(90, draw) + favourites * 5, 120))
            rows.append({"author": f"w{seed}-{writer}", "label": L1S[writer % 3], "text": text})
    return rows


def redrafted(text, share, seed=0):
    """The text with about this share of its words replaced, deleted or followed by another."""
    draw = random.Random(f"{seed}{text}")
    edits = ([[], words(1, draw), [word, *words(1, draw)]] for word in text.split())
    kept = (draw.choice(edit) if draw.random() < share else edit[2][:1] for edit in edits)
    return " ".join(word for part in kept for word in part)


def without(rows, name):
    return [{key: cell for key, cell in row.items() if key != name} for row in rows]


def renamed(rows, old, new):
    return [{new if key == old else key: cell for key, cell in row.items()} for row in rows]
