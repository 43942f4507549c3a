"""Keep a task's words from passing for an L1.

If only Greeks were set the letter about a party, a model learns that whoever writes of a party is Greek.
Held-out Greeks bear it out, so no calibration can tell. Such tasks are therefore not learnt from.
"""

from collections import Counter, defaultdict

from nativelang.core.author_splits import author_groups
from nativelang.core.display.progress import log
from nativelang.core.documents import Documents, column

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
