"""Adapt any method's model to unlabelled target texts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nativelang.answers.screening import screen
from nativelang.answers.shift import Adaptation, copy_leanings, fit_shift, match_shares, pseudo_labels
from nativelang.answers.verdict import MIN_WORDS
from nativelang.core.documents import Documents, batches, column, from_rows, text_keys
from nativelang.core.errors import InputError
from nativelang.core.progress import log
from nativelang.dataset_scripts.load import Data, load_alongside
from nativelang.dataset_scripts.options import DataOptions
from nativelang.fitting.scoring import score_pieces
from nativelang.identifier import Identifier
from nativelang.splits.authors import number_groups
from nativelang.splits.overlap import overlap_with

_MOST_TEXTS = 20_000
_SAMPLE = 1000  # texts, that show how strange the target is
_FEWEST_TEXTS, _FEWEST_PER_L1 = 10, 2


def load_target(target: Data | None, reading: DataOptions) -> Documents | None:
    return None if target is None else load_alongside(target, reading, "target")


def _usable(identifier: Identifier, target: Documents, known: Documents | None, seed: int) -> Documents:
    """A sample of the target's distinct texts that `predict` would label, and that are new to the model."""
    total = len(target)
    if total > _MOST_TEXTS:
        log.info("Adapting to a sample of %s of the %s target texts.", f"{_MOST_TEXTS:,}", f"{total:,}")
        target = target.select(np.sort(np.random.default_rng(seed).permutation(total)[:_MOST_TEXTS]))
    refused = []
    for texts in batches(target):
        screened = screen(texts, identifier.preprocessing, identifier.languages, MIN_WORDS)
        refused += [row in screened.refused for row in range(len(texts))]
    learnt = np.zeros(len(target), bool) if known is None else overlap_with(target, known).by_text
    first_copies = np.unique(number_groups(text_keys(target)), return_index=True)[1]
    rows = [row for row in first_copies.tolist() if not (learnt[row] or refused[row])]
    if dropped := len(target) - len(rows):
        log.info(
            "Left out %s target text(s): too short, in another language, repeated or in the training data.",
            f"{dropped:,}",
        )
    return target.select(rows)


def _unshifted_scores(identifier: Identifier, target: Documents) -> np.ndarray:
    calibration = replace(identifier.calibration, shift=None)
    return calibration.corrected(identifier.pooled(score_pieces(identifier, target)))


def _usual_temperature(identifier: Identifier, target: Documents) -> float:
    steps = identifier.preprocessing
    words = np.concatenate([steps.words(steps.cleaned(texts)) for texts in batches(target)])
    return float(np.median(identifier.calibration.temperatures(words)))


def _shift(
    identifier: Identifier, target: Documents, adaptation: Adaptation
) -> tuple[np.ndarray, np.ndarray]:
    """Set the identifier's shift. Returns the target's logits under it, and the given or estimated mix."""
    calibration, temperature = identifier.calibration, _usual_temperature(identifier, target)
    scores, shares = _unshifted_scores(identifier, target), adaptation.shares(identifier.labels)
    if adaptation.mode == "match" or not calibration.means:
        shift = match_shares(scores, shares, temperature)
    else:
        shift, shares = fit_shift(scores, calibration, temperature, shares if adaptation.mix else None)
    identifier.calibration = replace(calibration, shift=shift)
    return shift(scores) / temperature, shares


def _self_train(
    identifier: Identifier,
    target: Documents,
    adaptation: Adaptation,
    known: Documents,
    refit: Callable[[Documents], None],
) -> int:
    """Train again with the surest target texts under the model's own labels. Returns their count."""
    logits, shares = _shift(identifier, target, adaptation)
    rows, labels = pseudo_labels(logits, shares)
    # A writer who is in the training data too could be held out there, and must not be learnt here.
    is_new = ~overlap_with(target.select(rows), known).rows
    chosen = [
        row | {"label": identifier.labels[label]}
        for row, label, new in zip(target.select(rows).to_list(), labels, is_new, strict=True)
        if new
    ]
    if not chosen:
        log.warning("No target text by a new writer could be labelled, so there is no self-training.")
        return 0
    log.info("Self-training with %s target texts under the model's own labels.", f"{len(chosen):,}")
    refit(from_rows(chosen))
    # The learnt texts now score unlike new ones, so the shift comes from the others.
    others = np.setdiff1d(np.arange(len(target)), rows)
    if adaptation.mix:
        _shift(identifier, target.select(others), adaptation)
    else:
        # The new model has learnt the estimated mix, so a second estimate would only deepen its errors.
        earlier = logits[others] * _usual_temperature(identifier, target)
        shift = copy_leanings(_unshifted_scores(identifier, target.select(others)), earlier)
        identifier.calibration = replace(identifier.calibration, shift=shift)
    return len(chosen)


def adapt(
    identifier: Identifier,
    target: Documents,
    adaptation: Adaptation,
    known: Documents | None = None,
    refit: Callable[[Documents], None] | None = None,
) -> None:
    """Change the identifier in place. The target's labels are never read.

    `known` is the training data. `refit` trains the identifier again with some more rows.
    """
    mode = adaptation.mode or ("shift" if adaptation.mix else identifier.method.default_adaptation)
    if mode == "none":
        identifier.calibration = replace(identifier.calibration, shift=None)
        identifier.training.pop("adaptation", None)
        return
    if mode == "self-train" and refit is None:
        raise InputError("Self-training needs the training data. Use train --target DATA --adapt self-train.")
    shares = adaptation.shares(identifier.labels)
    target = _usable(identifier, target, known, identifier.method.context.seed)
    if len(target) < (fewest := max(_FEWEST_TEXTS, _FEWEST_PER_L1 * int(np.count_nonzero(shares)))):
        log.warning(
            "The model is not adapted: that takes %d usable target texts, and there are %d.",
            *(fewest, len(target)),
        )
        return
    estimated = adaptation.mix is None and mode != "match"
    if estimated and not identifier.calibration.means:
        log.warning("An uncalibrated model cannot estimate the mix, so it is not adapted. Give --target-mix.")
        return
    learnt = 0
    if mode == "self-train" and refit is not None and known is not None:
        learnt = _self_train(identifier, target, adaptation, known, refit)
    else:
        _shift(identifier, target, adaptation)
    if identifier.familiarity:
        steps, sample = identifier.preprocessing, column(target, "text")[:: len(target) // _SAMPLE + 1]
        identifier.familiarity = identifier.familiarity.expecting(steps.masked(steps.cleaned(sample)))
    identifier.training["adaptation"] = {
        "mode": mode,
        "mix": adaptation.mix and dict(zip(identifier.labels, shares.tolist(), strict=True)),
        "mix_estimated": estimated,
        "texts": len(target),
        "self_labelled": learnt,
    }
