"""Ridge regression on texts that are read again for each pass, so that they need not fit in memory.

It has the exact solver's objective and writes the same model. Memory holds the weights, and two
numbers per text and L1.
"""

import math

import numpy as np

from nativelang.core.author_splits import author_groups, rows_by_group
from nativelang.core.display.progress import track
from nativelang.core.documents import Documents, text_lengths
from nativelang.core.targets import Targets
from nativelang.stacking.features.algebra import Fit
from nativelang.stacking.features.vocabulary import Features, Vocabulary, fit_vocabulary
from nativelang.stacking.linear.model import LinearModel

# The vocabulary comes from a random sample of this size. An n-gram too rare to show up
# in it would not be among the most used anyway.
_SAMPLE_CHARACTERS = 20_000_000
_BATCH = 500
_SNAPSHOTS = 16
_RATE = 0.5  # of the full step, which would fit each text's noise
_TRIAL_ROWS, _TRIAL_CHARACTERS, _TRIAL_ROWS_PER_AUTHOR = 2000, 3_000_000, 20


def _texts(documents: Documents, rows: np.ndarray) -> list[str]:
    return documents.with_format("arrow", ["text"])[rows.tolist()]["text"].to_pylist()


def sample_vocabulary(
    features: Features, documents: Documents, min_writers: int, limit: int | None, seed: int
) -> Vocabulary:
    lengths = np.array(text_lengths(documents))
    order = np.random.default_rng(seed).permutation(len(documents))
    rows = order[: np.searchsorted(np.cumsum(lengths[order]), _SAMPLE_CHARACTERS) + 1]
    groups = author_groups(documents.select(rows))
    return fit_vocabulary(features, _texts(documents, rows), groups, min_writers, limit)[0]


def trial_rows(documents: Documents, seed: int) -> np.ndarray:
    """The texts of a few random authors, on which the exact solver can choose the penalty.

    The best penalty reflects how noisy the texts are, and changes little with their number.
    """
    by_author = rows_by_group(author_groups(documents))
    chosen = np.random.default_rng(seed).permutation(len(by_author))[:_TRIAL_ROWS]
    rows = np.concatenate([by_author[author][:_TRIAL_ROWS_PER_AUTHOR] for author in chosen])[:_TRIAL_ROWS]
    return rows[: np.searchsorted(np.cumsum(text_lengths(documents.select(rows))), _TRIAL_CHARACTERS) + 1]


def default_passes(rows: int) -> int:
    """Few rows need many passes to converge. With many, each n-gram is met often in one."""
    return min(max(math.ceil(400_000 / rows), 4), 20)


def fit_streamed(
    vocabulary: Vocabulary,
    documents: Documents,
    targets: Targets,
    penalty: float,
    passes: int,
    seed: int,
) -> LinearModel:
    """Dual coordinate descent in a seeded random order, averaged over the second half of the steps.

    The last weights alone would lean toward the last texts seen.
    """
    count, classes = targets.values.shape
    shape = (len(vocabulary.keys), classes)
    fit = Fit.start(shape[0], targets.values, penalty / targets.weights)
    random = np.random.default_rng(seed)
    per_pass = math.ceil(count / _BATCH)
    steps = passes * per_pass
    batches = (rows for _ in range(passes) for rows in np.array_split(random.permutation(count), per_pass))
    averaged = set(np.linspace(steps - 1, steps // 2, _SNAPSHOTS).astype(int).tolist())
    mean_weights, mean_bias = np.zeros(shape, dtype=np.float32), np.zeros(classes)
    for step, rows in enumerate(track(batches, "Training", steps)):
        fit.learn(vocabulary.matrix(_texts(documents, rows)), np.arange(len(rows)), rows, _RATE)
        if step in averaged:
            weights, bias = fit.solution()
            mean_weights += weights
            mean_bias += bias
    return LinearModel(vocabulary, mean_weights / len(averaged), mean_bias / len(averaged))
