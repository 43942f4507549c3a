"""Adapt any method's model to unlabelled target texts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nativelang.answers.calibration import Affine
from nativelang.answers.screening import screen_documents, texts_to_score
from nativelang.answers.shift import Adaptation, copy_leanings, fit_shift, match_shares, pseudo_labels
from nativelang.core import Documents, InputError, log
from nativelang.core.documents import text_keys, with_column
from nativelang.dataset_scripts.load import Data, load_alongside
from nativelang.dataset_scripts.options import DataOptions
from nativelang.identifier import Identifier
from nativelang.splits.authors import number_groups
from nativelang.splits.overlap import overlap_with
from nativelang.stacking.ensemble.held_out import score_texts

_MOST_TEXTS = 20_000
_SAMPLE = 1000  # texts, that show how strange the target is
_FEWEST_TEXTS, _FEWEST_PER_L1 = 10, 2

# Trains the model again, with these rows beside its training data.
Retrain = Callable[[Documents], Identifier]


def load_target(target: Data | None, reading: DataOptions) -> Documents | None:
    return None if target is None else load_alongside(target, reading, "target")


def _usable(identifier: Identifier, target: Documents, known: Documents | None) -> Documents:
    """A sample of the target's distinct, new texts that `predict` would score, prepared for training."""
    if (total := len(target)) > _MOST_TEXTS:
        log.info("Adapting to a sample of %s of the %s target texts.", f"{_MOST_TEXTS:,}", f"{total:,}")
        random = np.random.default_rng(identifier.method.context.seed)
        target = target.select(np.sort(random.permutation(total)[:_MOST_TEXTS]))
    steps, refused = identifier.preprocessing, []
    target = steps.with_neutral_texts(target)
    for screened in screen_documents(target, steps, identifier.languages):
        refused += [row in screened.refused for row in range(len(screened.texts))]
    target = steps.for_training(target)
    learnt = np.zeros(len(target), bool) if known is None else overlap_with(target, known).by_text
    first_copies = np.unique(number_groups(text_keys(target)), return_index=True)[1]
    rows = [row for row in first_copies.tolist() if not (learnt[row] or refused[row])]
    if dropped := len(target) - len(rows):
        causes = "too short, in another language, repeated or in the training data"
        log.info(f"Left out {dropped:,} target text(s): {causes}.")
    return target.select(rows)


def _with_shift(identifier: Identifier, shift: Affine | None) -> Identifier:
    return replace(identifier, calibration=replace(identifier.calibration, shift=shift))


def _unshifted_scores(identifier: Identifier, target: Documents) -> np.ndarray:
    scores = score_texts(identifier.method, texts_to_score(target))
    return replace(identifier.calibration, shift=None).corrected(scores)


def _usual_temperature(identifier: Identifier, target: Documents) -> float:
    words = identifier.preprocessing.words(texts_to_score(target))
    return float(np.median(identifier.calibration.temperatures(words)))


def _shifted(
    identifier: Identifier, target: Documents, adaptation: Adaptation
) -> tuple[Identifier, np.ndarray, np.ndarray]:
    """The model with a shift to the target, its logits of the target, and the given or estimated mix."""
    calibration, temperature = identifier.calibration, _usual_temperature(identifier, target)
    scores, shares = _unshifted_scores(identifier, target), adaptation.shares(identifier.labels)
    if adaptation.mode == "match" or not calibration.means:
        shift = match_shares(scores, shares, temperature)
    else:
        shift, shares = fit_shift(scores, calibration, temperature, shares if adaptation.mix else None)
    return _with_shift(identifier, shift), shift(scores) / temperature, shares


def _self_trained(
    identifier: Identifier, target: Documents, adaptation: Adaptation, known: Documents, retrain: Retrain
) -> tuple[Identifier, int]:
    """A model that has also learnt the surest target texts under this one's labels, and their count."""
    shifted, logits, shares = _shifted(identifier, target, adaptation)
    rows, labels = pseudo_labels(logits, shares)
    # A writer who is in the training data too could be held out there, and must not be learnt here.
    is_new = ~overlap_with(target.select(rows), known).rows
    if not (names := [identifier.labels[label] for label in labels[is_new]]):
        log.warning("No target text by a new writer could be labelled, so there is no self-training.")
        return shifted, 0
    log.info("Self-training with %s target texts under the model's own labels.", f"{len(names):,}")
    retrained = retrain(with_column(target.select(rows[is_new]), "label", names))
    # The learnt texts now score unlike new ones, so the shift comes from the others.
    others = np.setdiff1d(np.arange(len(target)), rows)
    if adaptation.mix:
        return _shifted(retrained, target.select(others), adaptation)[0], len(names)
    # The new model has learnt the estimated mix, so a second estimate would only deepen its errors.
    earlier = logits[others] * _usual_temperature(retrained, target)
    shift = copy_leanings(_unshifted_scores(retrained, target.select(others)), earlier)
    return _with_shift(retrained, shift), len(names)


def adapt(
    identifier: Identifier,
    target: Documents,
    adaptation: Adaptation,
    known: Documents | None = None,
    retrain: Retrain | None = None,
) -> Identifier:
    """An adapted copy of the model. The target's labels are never read. `known` is the training data."""
    mode = adaptation.mode or ("shift" if adaptation.mix else identifier.method.default_adaptation)
    if mode == "none":
        training = identifier.training.copy()
        training.pop("adaptation", None)
        return replace(_with_shift(identifier, None), training=training)
    if mode == "self-train" and retrain is None:
        raise InputError("Self-training needs the training data. Use train --target DATA --adapt self-train.")
    shares, target = adaptation.shares(identifier.labels), _usable(identifier, target, known)
    if (count := len(target)) < (fewest := max(_FEWEST_TEXTS, _FEWEST_PER_L1 * int(np.sum(shares > 0)))):
        cause = f"that takes {fewest} usable target texts, and there are {count}"
        log.warning("The model is not adapted: %s.", cause)
        return identifier
    estimated = adaptation.mix is None and mode != "match"
    if estimated and not identifier.calibration.means:
        log.warning("An uncalibrated model cannot estimate the mix, so it is not adapted. Give --target-mix.")
        return identifier
    if mode == "self-train" and retrain and known:
        adapted, learnt = _self_trained(identifier, target, adaptation, known, retrain)
    else:
        adapted, learnt = _shifted(identifier, target, adaptation)[0], 0
    sample = texts_to_score(target)[:: count // _SAMPLE + 1]
    familiarity = adapted.familiarity and adapted.familiarity.expecting(sample)
    mix = adaptation.mix and dict(zip(identifier.labels, shares.tolist(), strict=True))
    record = {"mode": mode, "mix": mix, "mix_estimated": estimated, "texts": count, "self_labelled": learnt}
    return replace(adapted, familiarity=familiarity, training=adapted.training | {"adaptation": record})
