"""The shape of written predictions: which fields they have, and how they lie in a flat table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from nativelang.answers import verdict
from nativelang.answers.explanation import CLAIMS
from nativelang.answers.verdict import FIELDS, Prediction, PredictSettings
from nativelang.core.labels import normalise_label, tidy
from nativelang.core.progress import log
from nativelang.identifier import Identifier
from nativelang.llm.prompts import ANY_L1
from nativelang.prediction.report import Reporter
from nativelang.readers.columns import Record

IN_WORDS = "in_words"  # a flat table's column for the doubt as a sentence
NOT_CALIBRATED = "The model is not calibrated, so its probabilities do not say how often it is right."


def _in_a_cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return f"{value:.1f}" if isinstance(value, float) else str(value or "")


@dataclass(frozen=True)
class OutputColumns:
    labels: Sequence[str]
    fields: Sequence[str] = FIELDS
    # Sentences about the model and the settings, for the formats that have room for them.
    notes: Sequence[str] = ()
    keep: bool = False  # whether the input's own columns are written too
    top: int | None = None  # how many L1s are given, if not all
    reporter: Reporter | None = None  # for HTML
    # `fitted` sets these two from the rows of the input.
    own: Mapping[str, str] | None = None  # the header that each of the input's columns is written under
    problem: bool = False  # whether a last column says why a row could not be read

    def fitted(self, records: Sequence[Record]) -> "OutputColumns":
        """These columns, and any more that the records need."""
        own, problem = dict(self.own or {}), self.problem or any(record.problem for record in records)
        given = dict.fromkeys(name for record in records for name in record.cells) if self.keep else {}
        ours = {*self.fields, *replace(self, own=None, problem=True).flat_header(), *own.values()}
        # The input's own id column is not written twice.
        if all(tidy(record.cells.get("id", "")) in (record.document.get("id"), "") for record in records):
            ours.remove("id")
        for name in [name for name in given if name not in own]:
            shown = " ".join(name.splitlines())
            while shown in ours or (shown != name and shown in given):
                shown += " (input)"
            if shown != name:
                log.info("The input's own column %r is kept as %r.", name, shown)
            own[name] = shown
            ours.add(shown)
        return replace(self, own=own, problem=problem)

    def _cells(self, record: Record) -> dict[str, str]:
        return {shown: record.cells.get(name, "") for name, shown in (self.own or {}).items()}

    def row(self, prediction: Prediction, record: Record | None = None) -> dict[str, Any]:
        """For the formats that nest."""
        row = {name: getattr(prediction, name) for name in self.fields}
        if prediction.explanation:
            row["explanation"] = asdict(prediction.explanation)
        row |= {name: [*map(asdict, row[name])] for name in ("set_aside", "reasons") if row.get(name)}
        if self.top and prediction.probabilities:
            row["probabilities"] = dict(verdict.ranked(prediction)[: self.top])
        if record and record.problem:
            row["problem"] = record.problem
        return self._cells(record) | row if record and self.own else row

    @property
    def extras(self) -> list[str]:
        """The fields that were asked for, and that a person can read in a cell."""
        long = ("reasons", "explanation", "set_aside", "claimed_reasons", "ratio_capped")
        return [name for name in self.fields if name not in (*FIELDS, *long)]

    def extra_cells(self, prediction: Prediction) -> dict[str, str]:
        cells = {name: _in_a_cell(getattr(prediction, name)) for name in self.extras}
        if "likelihood_ratio" in cells:
            cells["likelihood_ratio"] = verdict.ratio_in_words(prediction)
        return cells

    @cached_property
    def _flat_fields(self) -> list[str]:
        return [name for name in self.fields if name not in ("probabilities", *(self.own or {}).values())]

    @cached_property
    def probability_header(self) -> list[str]:
        """A column per L1, or two for each place with `top`."""
        if self.top:
            places = range(1, min(self.top, len(self.labels)) + 1)
            return [f"{name}_{place}" for place in places for name in ("label", "probability")]
        return [f"{label} (L1)" if label in (*self.fields, "problem") else label for label in self.labels]

    def flat_header(self) -> list[str]:
        header = [*(self.own or {}).values(), *self._flat_fields, *self.probability_header]
        return [*header, "problem"] if self.problem else header

    def flat_row(self, prediction: Prediction, record: Record) -> list[Any]:
        row: dict[str, Any] = {
            name: verdict.doubt_sentence(prediction) if name == IN_WORDS else getattr(prediction, name)
            for name in self._flat_fields
        }
        if row.get("label_set"):
            row["label_set"] = ", ".join(row["label_set"])
        if row.get("set_aside") is not None:
            row["set_aside"] = ", ".join(f"{it.kind} {it.start}-{it.end}" for it in row["set_aside"])
        if "reasons" in row:
            sides = verdict.reasons_in_words(prediction).items()
            row["reasons"] = " ".join(f"Reasons {side}: {' '.join(lines)}" for side, lines in sides)
        if prediction.explanation:
            row["explanation"] = prediction.explanation.summary()
        numbers: list[Any]
        if self.top:
            numbers = [cell for pair in verdict.leaders(prediction)[: self.top] for cell in pair]
            numbers += [None] * (len(self.probability_header) - len(numbers))
        else:
            numbers = [(prediction.probabilities or {}).get(label) for label in self.labels]
        cells = [*self._cells(record).values(), *row.values(), *numbers]
        return [*cells, record.problem] if self.problem else cells


def _notes_on_settings(identifier: Identifier, settings: PredictSettings, by_author: bool) -> list[str]:
    notes = []
    if settings.candidates:
        notes.append(f"The choice was narrowed to: {', '.join(map(normalise_label, settings.candidates))}.")
    if settings.prior:
        shares = (f"{normalise_label(name)} {share:g}" for name, share in settings.prior.items())
        notes.append(f"The prior was: {', '.join(shares)}.")
    if by_author:
        notes.append("Each row's answer comes from all of its author's texts.")
    if settings.min_confidence:
        notes.append(
            f"A text gets a label only if one L1 has a probability of {settings.min_confidence:g} or more, "
            "no other is close, and the text is not found to be unlike those that the model learnt from."
        )
    if settings.coverage:
        notes.append(
            f"A label set holds the true L1 for {100 * settings.coverage:g}% of texts like the training data."
        )
    if settings.likelihood_ratio:
        pair = " than by ".join(f"a speaker of {normalise_label(name)}" for name in settings.likelihood_ratio)
        notes.append(f"The likelihood ratio says how much likelier the text is to be written by {pair}.")
    if settings.strangeness and identifier.familiarity:
        notes.append(
            "Strangeness says how unlike the training data a text is, in standard deviations. "
            f"Above {identifier.familiarity.limit:.1f} it is unfamiliar."
        )
    elif settings.strangeness:
        notes.append("The model cannot tell which texts are unlike its training data. Train it again.")
    return notes


def output_columns(
    identifier: Identifier,
    settings: PredictSettings,
    by_author: bool = False,
    keep: bool = False,
    top: int | None = None,
) -> OutputColumns:
    identifier, fields = identifier.with_candidates(settings.candidates), settings.fields()
    known = ", ".join(identifier.labels)
    notes = [f"The model knows only these L1s, and may give one of them to a writer of any other: {known}."]
    if identifier.labels == ANY_L1:
        notes = [
            f"The model may name any of {len(ANY_L1)} L1s, and calls a native speaker's by its name too."
        ]
    notes += identifier.destinations
    if settings.explain and identifier.destinations:
        fields = (*fields[:-1], "claimed_reasons")
        notes.append(f"Claimed reasons: {CLAIMS}")
    if identifier.caution:
        notes.insert(0, identifier.caution)
    if not identifier.calibration.writers:
        notes.append(NOT_CALIBRATED)
    notes += _notes_on_settings(identifier, settings, by_author)
    return OutputColumns(identifier.labels, fields, notes, keep, top)
