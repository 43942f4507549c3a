"""Which of the training corpora are genres of their own.

A corpus is often just a file's name. Files of one kind of text are best pooled, whatever their L1s.
"""

from collections import defaultdict

import numpy as np

from nativelang.core.author_splits import author_groups
from nativelang.core.display.progress import log
from nativelang.core.documents import Documents, column
from nativelang.core.method import Method
from nativelang.core.ridge_solver import DualRidge
from nativelang.core.targets import label_targets
from nativelang.stacking.features.algebra import sparse_kernel
from nativelang.stacking.features.hashing import Block
from nativelang.stacking.features.vocabulary import Features, fit_vocabulary

_WORDS = Features((Block("word", 1, 1),), "log")
_FEWEST_PAIRS, _MOST_PAIRS = 6, 100
_TOLD_RIGHT = 0.8
_PENALTY = 0.2


def read_alike(documents: Documents, pairs: list[tuple[int, int]], seed: int) -> bool:
    """Whether a text's words fail to show, on held-out authors, which side of its pair of rows it is on."""
    rows = np.random.default_rng(seed).permutation(pairs)[:_MOST_PAIRS].ravel()
    sample, side = documents.select(rows), np.arange(len(rows)) % 2
    texts, groups = column(sample, "text"), author_groups(sample)
    matrix = fit_vocabulary(_WORDS, texts, groups, 1, None)[0].matrix(texts)
    gram = sparse_kernel(matrix, matrix)
    scores = DualRidge(gram, label_targets(side, 2), _PENALTY).held_out(gram, np.arange(len(rows)), groups)
    return bool(np.mean(scores.argmax(axis=1) == side) < _TOLD_RIGHT)


def _rows_by_corpus(documents: Documents) -> dict[str, dict[str, list[int]]]:
    """Each corpus's rows of each L1. The corpora with the most L1s come first."""
    rows: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    cells = zip(column(documents, "corpus"), column(documents, "label"), strict=True)
    for row, (corpus, label) in enumerate(cells):
        rows[corpus][label].append(row)
    return dict(sorted(rows.items(), key=lambda item: (-len(item[1]), item[0])))


def find_genres(documents: Documents, seed: int) -> dict[str, int]:
    """Each corpus's genre, from 0, or nothing if they are all of one.

    Corpora are compared on texts of the same L1s. One that cannot be told from its L1s joins the first.
    """
    genres: list[dict[str, list[int]]] = []
    found = {}
    for corpus, own in _rows_by_corpus(documents).items():
        paired = (
            [pair for label in own for pair in zip(own[label], genre.get(label, ()), strict=False)]
            for genre in genres
        )
        compared = {number: pairs for number, pairs in enumerate(paired) if len(pairs) >= _FEWEST_PAIRS}
        alike = (number for number, pairs in compared.items() if read_alike(documents, pairs, seed))
        found[corpus] = number = next(alike, len(genres) if compared and len(own) > 1 else 0)
        if number == len(genres):
            genres.append(defaultdict(list))
        for label, rows in own.items():
            genres[number][label] += rows
    return found if len(genres) > 1 else {}


def warn_of_pooling(documents: Documents, method: Method, name: str) -> None:
    """Say where a corpus can still be taken for an L1."""
    labels = {corpus: set(own) for corpus, own in _rows_by_corpus(documents).items()}
    if len(set(map(frozenset, labels.values()))) < 2:
        return
    apart = [
        corpus
        for corpus, own in labels.items()
        if len(own) < 2 or all(own.isdisjoint(labels[other]) for other in labels if other != corpus)
    ]
    if apart:
        log.warning(
            "%s%s cannot be told from its L1s, having one L1 or sharing none, and is pooled with the rest. "
            "If its texts are of another kind, the model will take that kind for those L1s.",
            *(apart[-1], f" (like {len(apart) - 1} more)" * (len(apart) > 1)),
        )
    elif not method.tells_genres():
        log.warning(
            "Method %s pools the corpora, so it may take a corpus's genre for its L1s. "
            "Use ngram, ridge, probe or classifier, or add --shared-labels.",
            name,
        )
