"""The shape of written predictions: which fields they have, and how they lie in a flat table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from nativelang.answers.verdict import FIELDS, Prediction, PredictSettings, leaders, ranked, say
from nativelang.core import log
from nativelang.core.labels import tidy
from nativelang.identifier import Identifier
from nativelang.llm.prompts import ANY_L1
from nativelang.prediction.report import Reporter
from nativelang.readers.columns import Record

IN_WORDS = "in_words"  # a flat table's column for the doubt as a sentence
_EXTRAS = ("family", "label_set", "likelihood_ratio", "strangeness")
_WORDED = (IN_WORDS, "label_set", "set_aside", "reasons", "explanation")  # too much for a cell as they are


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
            row["probabilities"] = dict(ranked(prediction)[: self.top])
        if record and record.problem:
            row["problem"] = record.problem
        return self._cells(record) | row if record and self.own else row

    @property
    def extras(self) -> list[str]:
        """The fields that were asked for, and that a person can read in a cell."""
        return [name for name in self.fields if name in _EXTRAS]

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
        row = [
            say(name, prediction) if name in _WORDED else getattr(prediction, name)
            for name in self._flat_fields
        ]
        numbers: list[Any]
        if self.top:
            numbers = [cell for pair in leaders(prediction)[: self.top] for cell in pair]
            numbers += [None] * (len(self.probability_header) - len(numbers))
        else:
            numbers = [(prediction.probabilities or {}).get(label) for label in self.labels]
        cells = [*self._cells(record).values(), *row, *numbers]
        return [*cells, record.problem] if self.problem else cells


def output_columns(
    identifier: Identifier,
    settings: PredictSettings,
    by_author: bool = False,
    keep: bool = False,
    top: int | None = None,
) -> OutputColumns:
    identifier, fields = identifier.with_candidates(settings.candidates), settings.fields()
    if settings.explain and identifier.destinations:
        fields = (*fields[:-1], "claimed_reasons")
    notes = say("notes", identifier, settings, by_author, identifier.labels == ANY_L1).splitlines()
    return OutputColumns(identifier.labels, fields, notes, keep, top)
