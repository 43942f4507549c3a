"""Extra data: trained on, never tested on, and of any L1s or none.

Its texts of the model's L1s train a second model, and the rest are background for the ridge methods.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from nativelang.core.author_splits import author_groups, number_groups, rows_by_group
from nativelang.core.display.progress import log
from nativelang.core.documents import Documents, column, data_digest, joined, text_lengths, with_column
from nativelang.core.errors import InputError
from nativelang.core.label_meanings import as_known
from nativelang.core.method import Context
from nativelang.core.overlap import overlap_with
from nativelang.core.storage.resuming import digest
from nativelang.dataset_scripts.load import Data, DataOptions, load_alongside, load_with_rest
from nativelang.dataset_scripts.locations import as_sources
from nativelang.identifier import Identifier
from nativelang.stacking.ensemble.with_extra import WithExtra, fit_mixing
from nativelang.stacking.linear.method import VocabularyOptions
from nativelang.stacking.linear.model import LinearModel
from nativelang.stacking.linear.ngram import Ngram, NgramOptions
from nativelang.training.calibrate import Scorer
from nativelang.training.genres import find_genres, read_alike
from nativelang.training.plan import Plan

if TYPE_CHECKING:
    from nativelang.dataset_scripts.load import Purpose

# The most texts and characters of each part. More made the second model slower and no better.
_LABELLED, _BACKGROUND = (8000, 15_000_000), (600, 2_000_000)
_MOST_EXACT, _PASSES = 2500, 4
_MOST_WEIGHED = 2500


@dataclass(frozen=True)
class Extra:
    corpora: list[str]
    labelled: Documents
    background: Documents
    # All the folds of a run share the second model.
    _models: dict[Any, LinearModel | None] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def documents(self) -> Documents:
        return joined(self.labelled, self.background)

    @cached_property
    def digest(self) -> str:
        return digest([self.corpora, data_digest(self.labelled), data_digest(self.background)])

    def model(self, plan: Plan) -> LinearModel | None:
        """It stores n-grams under the same limits as the main method, where that has any."""
        names = {one.name for one in fields(VocabularyOptions)} - {"pooling", "offsets", "validation_share"}
        limits = {key: value for key, value in vars(plan.method_options).items() if key in names and value}
        key = (plan.preprocessing, plan.seed, plan.pool_corpora, *limits.items())
        if key not in self._models:
            self._models[key] = self._train(plan, limits) if len(self.labelled) else None
        return self._models[key]

    def _train(self, plan: Plan, limits: dict[str, Any]) -> LinearModel | None:
        log.info("Training a second model on %s extra texts.", f"{len(self.labelled):,}")
        rows = plan.preprocessing.for_training(self.labelled)
        genres = {} if plan.pool_corpora else find_genres(rows, plan.seed)
        context = Context(plan.seed, genres=genres)
        solver: dict[str, Any] = {"solver": "streamed", "passes": _PASSES} if len(rows) > _MOST_EXACT else {}
        method = Ngram(sorted(set(column(rows, "label"))), NgramOptions(**limits, **solver), context)
        try:
            method.fit(rows, None, None)
        except InputError:
            log.warning("The extra data has too few writers for a model of its own. Give it as DATA.")
            return None
        return method.model


def extra_settings(extra: Extra | None) -> dict[str, Any]:
    """What the extra data adds to a run's settings."""
    return {"extra": {"corpora": extra.corpora, "digest": extra.digest}} if extra else {}


def _sample(documents: Documents, rows: np.ndarray, limits: tuple[int, int], seed: int) -> Documents:
    """As many of the rows as the limits allow, evenly over their L1s and writers."""
    from nativelang.dataset_scripts.prepare.sampling import ranks

    part = documents.select(rows)
    if not len(part):
        return part
    chance = np.random.default_rng(seed).random(len(part))
    turn = ranks(number_groups(column(part, "label")), ranks(author_groups(part), chance) + chance)
    order = np.argsort(turn + chance)[: limits[0]]
    fitting = np.searchsorted(np.cumsum(np.array(text_lengths(part))[order]), limits[1]) + 1
    return part.select(np.sort(order[:fitting]))


def _of_other_genres(background: Documents, documents: Documents, seed: int) -> Documents:
    """Background of the data's own kind would only blur its L1s."""
    if not len(background):
        return background
    both, kept = joined(background, documents), []
    others = (len(background) + np.random.default_rng(seed).permutation(len(documents))).tolist()
    for rows in rows_by_group(number_groups(column(background, "corpus"))):
        if read_alike(both, [*zip(rows.tolist(), others, strict=False)], seed):
            log.info("Left out %d extra text(s) of other L1s or none, which read like the data.", len(rows))
        else:
            kept += rows.tolist()
    return background.select(sorted(kept))


def choose_extra(extra: Documents, documents: Documents, others: Documents, seed: int) -> Extra:
    """The rows that can help a model of `documents`. None has an author or a text of the `others`."""
    from nativelang.dataset_scripts.prepare.labelling import warn_of_varieties

    corpora, own = sorted(set(column(extra, "corpus"))), set(column(documents, "label"))
    if (shared_rows := overlap_with(extra, others).rows).any():
        log.warning(
            "Dropped %s extra text(s) whose author or text the data has too.", f"{shared_rows.sum():,}"
        )
    extra = extra.select(np.flatnonzero(~shared_rows))
    labels = [as_known(label, own) for label in column(extra, "label")]
    if labels != column(extra, "label"):
        extra = with_column(extra, "label", labels)
    warn_of_varieties(own.union(filter(None, labels)))
    known = np.array([label in own for label in labels], dtype=bool)
    labelled = _sample(extra, np.flatnonzero(known), _LABELLED, seed)
    if len(shared := set(column(labelled, "label"))) == 1:
        log.warning(
            "The extra data has only %s of the data's L1s, and nothing to contrast it with. Those texts are "
            "left out: give them as DATA if they are of the same kind.",
            *shared,
        )
        labelled = labelled.select([])
    background = _of_other_genres(_sample(extra, np.flatnonzero(~known), _BACKGROUND, seed), documents, seed)
    log.info("Extra data: %s texts of the L1s, and %d as background.", f"{len(labelled):,}", len(background))
    return Extra(corpora, labelled, background)


def load_with_extra(
    data: Data, extra: Data | None, reading: DataOptions, purpose: Purpose, seed: int
) -> tuple[Documents, Extra | None]:
    """The documents of `data`, and the extra rows that meet none of its splits."""
    documents, prepared = load_with_rest(data, reading, purpose)
    if extra is None or (isinstance(extra, Sequence) and not isinstance(extra, str) and not extra):
        return documents, None
    writers = set(column(prepared.documents, "author"))
    rows = reduce(joined, (load_alongside(source, reading, "extra", writers) for source in as_sources(extra)))
    return documents, choose_extra(rows, documents, prepared.documents, seed)


def add_second_model(
    identifier: Identifier, extra: Extra, plan: Plan, documents: Documents, rows: np.ndarray, score: Scorer
) -> Scorer:
    """Give the identifier the second model, if it helps on these held-out rows. Returns their new scorer."""
    if (second := extra.model(plan)) is None:
        return score
    main = identifier.method
    rows = np.sort(np.random.default_rng(plan.seed).permutation(rows)[:_MOST_WEIGHED])
    held_out, labels = documents.select(rows), sorted(set(column(extra.labelled, "label")))
    texts = identifier.preprocessing.cleaned(column(held_out, "text"))
    truth, writers = main.label_numbers(held_out), len(set(author_groups(held_out)))
    weight, *mixing = fit_mixing(main, score(texts, rows), second.scores(texts), labels, truth, writers)
    log.info("On held-out authors, the second model earns a weight of %g.", weight)
    identifier.training["extra"]["weight"] = weight
    if not weight:
        return score
    identifier.method = both = WithExtra(main, second, *mixing)
    return lambda texts, rows: both.added(score(texts, rows), texts)
