"""Calibrate a fitted method on held-out authors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nativelang.core.calibration import fit_calibration
from nativelang.core.pieces import PieceScores
from nativelang.core.progress import log
from nativelang.evaluation.warnings import collapse_warning
from nativelang.identifier import Identifier

if TYPE_CHECKING:
    from datasets import Dataset


def calibrate(identifier: Identifier, held_out: Dataset, pieces: PieceScores) -> None:
    scores, truth = identifier.pooled(pieces), identifier.method.label_numbers(held_out)
    identifier.calibration = fit_calibration(scores, truth, identifier.method.options.offsets)
    names = np.array(identifier.labels)
    predicted = identifier.calibration.corrected(scores).argmax(axis=1)
    if warning := collapse_warning(names[predicted].tolist(), names[truth].tolist()):
        log.warning(warning)
