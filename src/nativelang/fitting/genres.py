"""Which of the training corpora are genres of their own.

A corpus is often just a file's name. Files of one kind of text are best pooled, whatever their L1s.
"""

from collections import Counter, defaultdict

import numpy as np

from nativelang.core import Documents, column, log
from nativelang.methods.contract import Method
from nativelang.methods.ridge_solver import DualRidge, label_targets
from nativelang.splits.authors import author_groups
from nativelang.stacking.features.hashing import Block
from nativelang.stacking.features.vocabulary import Features, fit_vocabulary, sparse_kernel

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
            apart[-1],
            f" (like {len(apart) - 1} more)" if len(apart) > 1 else "",
        )
    elif not method.tells_genres():
        log.warning(
            "Method %s pools the corpora, so it may take a corpus's genre for its L1s. "
            "Use ngram, ridge, probe or classifier, or add --shared-labels.",
            name,
        )


# If only Greeks were set the letter about a party, a model learns that whoever writes of a party is Greek.
# Held-out Greeks bear it out, so no calibration can tell. Such tasks are therefore not learnt from.
_ODDS = 10  # a task gives an L1 away if it makes it likelier than not, at this many times its usual odds
_CHANCE = 0.01  # a task of very few writers may do so by chance
_AFFORDABLE = 0.02  # of the texts; up to this, such tasks are left out too


def _telling_tasks(tasks: list[str], labels: list[str], writers: list[int]) -> dict[str, float]:
    """Each task that gives an L1 away, with the chance that so many of its writers would share that L1."""
    everyone = Counter(label for label, _ in set(zip(labels, writers, strict=True)))
    by_task: dict[str, Counter[str]] = defaultdict(Counter)
    for task, label, _ in set(zip(tasks, labels, writers, strict=True)):
        by_task[task][label] += 1
    telling = {}
    for task, counts in by_task.items():
        [(leader, own)] = counts.most_common(1)
        others, share = counts.total() - own, everyone[leader] / everyone.total()
        if task and own > others and own * (1 - share) >= _ODDS * others * share:
            telling[task] = share**own
    return telling


def without_telling_tasks(documents: Documents) -> Documents:
    """An L1 that would lose half of its texts cannot be told from its tasks, and keeps them all."""
    tasks, labels = column(documents, "prompt"), column(documents, "label")
    if not any(tasks):
        return documents
    telling = _telling_tasks(tasks, labels, author_groups(documents).tolist())
    if sum(task in telling for task in tasks) > _AFFORDABLE * len(tasks):
        telling = {task: chance for task, chance in telling.items() if chance < _CHANCE}
    sizes = Counter(labels)
    lost = Counter(label for task, label in zip(tasks, labels, strict=True) if task in telling)
    needed = {task for task, label in zip(tasks, labels, strict=True) if 2 * lost[label] >= sizes[label]}
    kept = [row for row, task in enumerate(tasks) if task not in telling or task in needed]
    if len(kept) == len(documents):
        return documents
    log.info(
        "Left %d text(s) out of training, as their prompts were set almost only to one L1. "
        "--pool-corpora keeps them.",
        len(documents) - len(kept),
    )
    return documents.select(kept)
