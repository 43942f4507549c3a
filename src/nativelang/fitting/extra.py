"""Data beside the training data, which is never tested on: extra texts, and texts to calibrate on.

Extra texts of the model's L1s train a second model, and the rest are background for the ridge methods.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from nativelang.answers.familiarity import Familiarity
from nativelang.answers.screening import texts_to_score
from nativelang.core import Documents, InputError, column, log
from nativelang.core.documents import data_digests, joined, text_lengths, with_column
from nativelang.core.labels import as_known
from nativelang.dataset_scripts.load import Data, Purpose, load_alongside, load_with_rest
from nativelang.dataset_scripts.locations import as_sources
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare.labelling import warn_of_varieties
from nativelang.fitting.calibrate import HeldOutRows, training_languages
from nativelang.fitting.genres import find_genres, read_alike
from nativelang.fitting.plan import Plan
from nativelang.methods.contract import Context, Method
from nativelang.splits.authors import author_groups, number_groups, rows_by_group
from nativelang.splits.overlap import join_writers, overlap_with
from nativelang.splits.sampling import ranks
from nativelang.stacking.ensemble.with_extra import WithExtra, fit_mixing
from nativelang.stacking.linear.method import VocabularyOptions
from nativelang.stacking.linear.model import LinearModel
from nativelang.stacking.linear.ridge import Ridge, RidgeOptions
from nativelang.storage.resuming import digest
from nativelang.text.preprocessing import Preprocessing

NO_EXTRA = "none"  # in place of the data that a method takes by default
# The most texts and characters of each part. More made the second model slower and no better.
_LABELLED, _BACKGROUND = (8000, 15_000_000), (1000, 2_000_000)
# Rare wordings carry over to another kind of text better than the rates of common words do.
_SECOND_MODEL = RidgeOptions(features="word1-3+char3-6+pair1-4", counting="binary", idf_power=2, penalty=0.5)
_MOST_WEIGHED = 2500


@dataclass(frozen=True)
class Extra:
    corpora: list[str]
    labelled: Documents
    background: Documents
    calibration: Documents | None = None
    # All the folds of a run share the second model.
    _models: dict[Any, LinearModel | None] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def documents(self) -> Documents:
        return joined(self.labelled, self.background)

    @cached_property
    def digest(self) -> str:
        return digest([self.corpora, *data_digests(self.labelled, self.background, self.calibration)])

    def with_neutral_texts(self, steps: Preprocessing) -> "Extra":
        """So that no fold has to clean them again."""
        labelled, background = map(steps.with_neutral_texts, (self.labelled, self.background))
        calibration = self.calibration and steps.with_neutral_texts(self.calibration)
        return replace(self, labelled=labelled, background=background, calibration=calibration)

    def model(self, plan: Plan) -> LinearModel | None:
        """The second model. It stores n-grams under the main method's limits, where that has any."""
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
        method = Ridge(sorted(set(column(rows, "label"))), replace(_SECOND_MODEL, **limits), context)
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


def _unseen(rows: Documents, others: Documents, labels: set[str], kind: str) -> Documents:
    """The rows that share no author or text with the `others`, with varieties under the data's own labels."""
    if (shared := overlap_with(rows, others).rows).any():
        log.warning("Dropped %s %s text(s) whose author or text the data has too.", f"{shared.sum():,}", kind)
    rows = rows.select(np.flatnonzero(~shared))
    renamed = [as_known(label, labels) for label in column(rows, "label")]
    return rows if renamed == column(rows, "label") else with_column(rows, "label", renamed)


def _to_calibrate_on(rows: Documents, others: Documents, labels: set[str]) -> Documents:
    rows = _unseen(rows, others, labels, "calibration")
    known = np.flatnonzero([label in labels for label in column(rows, "label")])
    if len(set(column(rows.select(known), "label"))) < 2:
        raise InputError(
            "The data to calibrate on has new writers of fewer than two of the model's L1s. "
            "Give labelled texts by other writers."
        )
    log.info("Calibrating on %s of %s texts: those of the model's L1s.", f"{len(known):,}", f"{len(rows):,}")
    return join_writers(rows.select(known))


def choose_extra(
    extra: Sequence[Documents],
    calibration: Sequence[Documents],
    documents: Documents,
    others: Documents,
    seed: int,
) -> Extra | None:
    """The rows that can help a model of `documents`. None has an author or a text of the `others`."""
    if not (extra or calibration):
        return None
    own, languages = set(column(documents, "label")), set(training_languages(documents))
    real = _to_calibrate_on(reduce(joined, calibration), others, own) if calibration else None
    rows = documents.select([])
    for part in extra:
        if languages and (its := training_languages(part)) and languages.isdisjoint(its):
            log.info("Left out %s extra text(s) in %s, unlike the data.", f"{len(part):,}", its[0])
        else:
            rows = joined(rows, part)
    corpora = sorted(set(column(rows, "corpus")))
    rows = _unseen(rows, joined(others, real), own, "extra")
    labels = column(rows, "label")
    warn_of_varieties(own.union(filter(None, labels)))
    known = np.array([label in own for label in labels], dtype=bool)
    labelled = _sample(rows, np.flatnonzero(known), _LABELLED, seed)
    if len(shared := set(column(labelled, "label"))) == 1:
        log.warning(
            "The extra data has only %s of the data's L1s, and nothing to contrast it with. Those texts are "
            "left out: give them as DATA if they are of the same kind.",
            *shared,
        )
        labelled = labelled.select([])
    background = _of_other_genres(_sample(rows, np.flatnonzero(~known), _BACKGROUND, seed), documents, seed)
    if corpora:
        log.info(f"Extra data: {len(labelled):,} texts of the L1s, and {len(background)} as background.")
    return Extra(corpora, labelled, background, real)


def load_with_extra(
    data: Data,
    extra: Data | None,
    calibrate_on: Data | None,
    reading: DataOptions,
    purpose: Purpose,
    plan: Plan,
) -> tuple[Documents, Extra | None, Sequence[str]]:
    """The documents of `data`, the other two's rows that meet none of its splits, and its L1s as read."""
    documents, prepared = load_with_rest(data, reading, purpose)
    writers = set(column(prepared.documents, "author"))

    def load(given: Data | None) -> list[Documents]:
        sources = [] if given is None else as_sources(given)
        return [load_alongside(one, reading, "extra", writers) for one in sources if one != NO_EXTRA]

    more = load(plan.method_class.default_extra if extra is None else extra)
    chosen = choose_extra(more, load(calibrate_on), documents, prepared.documents, plan.seed)
    return documents, chosen, prepared.labels_read


def add_second_model(
    main: Method, second: LinearModel, extra: Extra, held_out: HeldOutRows, familiarity: Familiarity | None
) -> tuple[Method, HeldOutRows, float]:
    """The method and its held-out rows with the second model added, if it helps on them, and its weight."""
    rows = np.sort(np.random.default_rng(main.context.seed).permutation(held_out.rows)[:_MOST_WEIGHED])
    sample, labels = held_out.documents.select(rows), sorted(set(column(extra.labelled, "label")))
    texts = texts_to_score(sample)
    pieces, truth, writers = held_out.score(texts, rows), main.label_numbers(sample), author_groups(sample)
    weight, matrix, shift = fit_mixing(main, pieces, second.scores(texts), labels, truth, len(set(writers)))
    log.info("On held-out authors, the second model earns a weight of %g.", weight)
    if not weight:
        return main, held_out, weight
    both = WithExtra(main, second, matrix, shift, familiarity)
    rescored = held_out._replace(score=lambda texts, rows: both.added(held_out.score(texts, rows), texts))
    return both, rescored, weight
