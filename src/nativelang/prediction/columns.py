"""The shape of written predictions: which fields they have, and how they lie in a flat table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from nativelang.core.answers.decisions import FIELDS, Prediction, PredictSettings
from nativelang.core.labels import normalise_label
from nativelang.identifier import Identifier


@dataclass(frozen=True)
class OutputColumns:
    labels: Sequence[str]
    fields: Sequence[str] = FIELDS
    # Sentences about the model and the settings, for the formats that have room for them.
    notes: Sequence[str] = ()

    def row(self, prediction: Prediction) -> dict[str, Any]:
        row = {name: getattr(prediction, name) for name in self.fields}
        if prediction.explanation:
            row["explanation"] = asdict(prediction.explanation)
        return row

    def flat_header(self) -> list[str]:
        """The fields, then a column of probabilities per L1."""
        return [*(name for name in self.fields if name != "probabilities"), *self.labels]

    def flat_row(self, prediction: Prediction) -> list[Any]:
        row = self.row(prediction)
        probabilities = row.pop("probabilities") or {}
        if row.get("label_set"):
            row["label_set"] = ", ".join(row["label_set"])
        if prediction.explanation:
            row["explanation"] = prediction.explanation.summary()
        return [*row.values(), *map(probabilities.get, self.labels)]


def ranked(prediction: Prediction) -> list[tuple[str, float]]:
    """The L1s with their probabilities, likeliest first, without those that the user ruled out."""
    possible = [pair for pair in (prediction.probabilities or {}).items() if pair[1]]
    return sorted(possible, key=lambda pair: -pair[1])


def likeliest(prediction: Prediction) -> str:
    """The first three of them, for one cell of a table."""
    return ", ".join(f"{label} {probability:.2f}" for label, probability in ranked(prediction)[:3])


def output_columns(
    identifier: Identifier, settings: PredictSettings, by_author: bool = False
) -> OutputColumns:
    known = ", ".join(identifier.labels)
    notes = [f"The model knows only these L1s, and will give one of them to a writer of any other: {known}."]
    if identifier.caution:
        notes.insert(0, identifier.caution)
    if not identifier.calibration.writers:
        notes.append("The model is not calibrated, so its probabilities do not say how often it is right.")
    if settings.candidates:
        notes.append(f"The choice was narrowed to: {', '.join(map(normalise_label, settings.candidates))}.")
    if settings.prior:
        shares = (f"{normalise_label(name)} {share:g}" for name, share in settings.prior.items())
        notes.append(f"The prior was: {', '.join(shares)}.")
    if by_author:
        notes.append("Each row's answer comes from all of its author's texts.")
    if settings.min_confidence:
        notes.append(f"An answer with a probability under {settings.min_confidence:g} is uncertain.")
    if settings.coverage:
        notes.append(
            f"label_set holds the true L1 for {100 * settings.coverage:g}% of texts like the training data."
        )
    if settings.likelihood_ratio:
        pair = " than by ".join(f"a speaker of {normalise_label(name)}" for name in settings.likelihood_ratio)
        notes.append(f"likelihood_ratio says how many times likelier the text is to be written by {pair}.")
    if settings.strangeness and identifier.familiarity:
        notes.append(
            "strangeness says how unlike the training data a text is, in standard deviations. "
            f"Above {identifier.familiarity.limit:.1f} it is unfamiliar: trust the answer less."
        )
    elif settings.strangeness:
        notes.append("The model cannot tell which texts are unlike its training data. Train it again.")
    return OutputColumns(identifier.labels, settings.fields(), notes)
