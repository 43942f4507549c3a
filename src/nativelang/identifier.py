"""The Identifier: a trained method with its cleaning and calibration, ready for new text."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nativelang.answers.calibration import Calibration
from nativelang.answers.explainer import Explainer
from nativelang.answers.familiarity import FILE as FAMILIARITY
from nativelang.answers.familiarity import Familiarity, strangeness_of
from nativelang.answers.screening import Screened, pool_authors, screen
from nativelang.answers.verdict import (
    Decider,
    Doubt,
    Prediction,
    PredictSettings,
)
from nativelang.core.display import printable
from nativelang.core.errors import InputError, ModelCaution, first_line
from nativelang.core.labels import normalise_label
from nativelang.core.options import build_options, publishable_values
from nativelang.core.version import library_versions
from nativelang.llm.method import Llm, UntrainedLlm, is_llm, llm_names, must_mask
from nativelang.llm.server import server_of
from nativelang.methods.contract import Method
from nativelang.methods.pieces import PieceScores, unanswered
from nativelang.methods.registry import check_savable, method_class, method_options
from nativelang.model_cards.history import History
from nativelang.readers import Columns
from nativelang.readers.memory import as_row, is_names, is_table, memory_table, table_name
from nativelang.readers.records import table_records
from nativelang.ready.catalog import model_folder
from nativelang.storage.files import new_folder
from nativelang.storage.manifest import MANIFEST, Manifest, damaged, read_manifest, write_manifest
from nativelang.text.preprocessing import Preprocessing

__all__ = ["Identifier", "Prediction", "Preprocessing"]

_LABELS_SHOWN = 5
_UNCALIBRATED = (
    "{} is asked with no training, so its answers are uncalibrated. It may have read public corpora."
)


def _texts_and_ids(given: Any, text_column: str | Sequence[str]) -> tuple[list[Any], list[str]]:
    columns = Columns((text_column,) if isinstance(text_column, str) else tuple(text_column))
    if is_table(given := as_row(given, columns)):
        rows = [*table_records(memory_table(given), columns, False, table_name(given), "")]
        return [row.document["text"] for row in rows], [str(row.document["id"]) for row in rows]
    if is_names(given) or not isinstance(given, Iterable):
        raise InputError(f"This {type(given).__name__} cannot be labelled. Give texts, or one table of them.")
    texts = [given] if isinstance(given, str) else list(given)
    return texts, [*map(str, range(1, len(texts) + 1))]


def _add_reasons(method: Llm, answers: list[Prediction], texts: list[str]) -> None:
    labelled = {row: (texts[row], answer.label) for row, answer in enumerate(answers) if answer.label}
    for row, reasons in zip(labelled, method.reasons([*labelled.values()]), strict=True):
        answers[row].claimed_reasons = reasons


@dataclass(repr=False)
class Identifier:
    """Tells the first language of a text's writer. Get one from `train` or `from_pretrained`."""

    method_name: str
    method: Method
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    calibration: Calibration = field(default_factory=Calibration)
    training: dict[str, Any] = field(default_factory=dict)
    familiarity: Familiarity | None = field(default=None, kw_only=True)
    history: History = field(default_factory=History, kw_only=True)

    def __post_init__(self) -> None:
        if must_mask(self.method.options):
            self.preprocessing = replace(self.preprocessing, mask=True)

    def __repr__(self) -> str:
        more = len(self.labels) - _LABELS_SHOWN
        labels = ", ".join(self.labels[:_LABELS_SHOWN]) + (f" and {more} more" if more > 0 else "")
        return printable(f"<Identifier {self.method_name}, {len(self.labels)} L1s: {labels}>")

    @property
    def labels(self) -> list[str]:
        """The L1s that the model knows."""
        return list(self.method.labels)

    @property
    def languages(self) -> list[str]:
        """The languages that the model reads, which are those of its training texts."""
        return list(self.training.get("languages", []))

    @property
    def caution(self) -> str | None:
        """What must be said with the model's answers, if it is easily taken for what it is not."""
        return self.training.get("caution")

    @property
    def destinations(self) -> list[str]:
        """A sentence for each large language model that the texts are sent to."""
        masked = " Their names and places are masked." if self.preprocessing.mask else ""
        return [server_of(name).destination + masked for name in llm_names(self.method.options)]

    def among(self, labels: Iterable[str] | None) -> Identifier:
        """For `llm:NAME` and two or more L1s, a model that is offered just those. Any other is unchanged."""
        if not isinstance(self.method, UntrainedLlm) or labels is None:
            return self
        given = labels.split(",") if isinstance(labels, str) else labels
        names = {normalise_label(str(name)) for name in given}
        return replace(self, method=self.method.among(names)) if len(names) > 1 else self

    def masking(self, mask: bool = True) -> Identifier:
        """The same model, with names, places, nationalities and languages hidden from it, or not."""
        return replace(self, preprocessing=replace(self.preprocessing, mask=mask))

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str],
        *,
        revision: str | None = None,
        int8: bool = False,
        accept_licence: bool = False,
    ) -> Identifier:
        """Load a ready model by name, or a saved one from its folder or the Hub (`owner/name[@revision]`).

        `llm:NAME` is a large language model on the server at OPENAI_BASE_URL.
        `int8` makes a transformer classifier faster on a CPU, and changes its scores slightly.
        `accept_licence` lets a ready model that is not yet built download its corpus, and train on it.
        """
        if is_llm(model) and not revision:
            asked = UntrainedLlm.named(model)
            if int8:
                asked.use_int8()
            warnings.warn(note := _UNCALIBRATED.format(asked.options.name), ModelCaution, stacklevel=2)
            return cls("llm", asked, Preprocessing(), training={"caution": note})
        folder = model_folder(model, revision, accept_licence)
        manifest = read_manifest(folder)
        try:
            options = method_options(manifest.method, manifest.options)
            method = method_class(manifest.method)(manifest.labels, options)
            method.load(folder)
            familiar = Familiarity.load(folder) if FAMILIARITY in manifest.files else None
            if (extra := manifest.training.get("extra", {})).get("weight"):
                from nativelang.stacking.ensemble.with_extra import WithExtra

                method = WithExtra.around(method, folder, familiar if extra.get("grows") else None)
            preprocessing = Preprocessing(**manifest.preprocessing)
            calibration = Calibration.from_json(manifest.calibration)
            calibration.log_probabilities(np.zeros((1, len(manifest.labels))), np.ones(1))
        except (InputError, ImportError, MemoryError):
            raise
        except Exception as error:  # each library has its own errors for a file that it cannot parse
            raise damaged(folder, first_line(error)) from error
        if int8:
            method.use_int8()
        if caution := manifest.training.get("caution"):
            warnings.warn(caution, ModelCaution, stacklevel=2)
        parts = (manifest.method, method, preprocessing, calibration, manifest.training)
        history = History.of_folder(folder, manifest.training.get("data_digest", ""))
        return cls(*parts, familiarity=familiar, history=history)

    def save_pretrained(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model and its card, whole or not at all. What stays private goes to `folder.work`."""
        check_savable(self.method_name)
        out = Path(folder).expanduser()
        with new_folder(out, overwrite, MANIFEST) as partial:
            self.write(partial)
            self.history.write_card(partial)
            self.history.write_private(out)  # first, so that the model is never there without it

    def push_to_hub(
        self,
        repo_id: str,
        *,
        public: bool = False,
        license: str | None = None,
        confirm_rights: bool = False,
        overwrite: bool = False,
        token: str | None = None,
    ) -> str:
        """Upload the model as `nativelang push` does, and return its id as `owner/name@revision`."""
        from tempfile import TemporaryDirectory

        from nativelang.model_cards.push import pack, push
        from nativelang.model_cards.upload import Destination, full_id

        check_savable(self.method_name)
        destination = Destination(repo_id, public, overwrite, token)
        destination = replace(destination, repo_id=full_id(destination))
        with TemporaryDirectory() as scratch:
            self.save_pretrained(folder := Path(scratch) / "model")
            commit = push(pack(folder, destination.repo_id, licence=license), destination, confirm_rights)
        return f"{destination.repo_id}@{commit.revision}"

    def write(self, folder: Path) -> None:
        """Put the weights and the manifest into an empty folder."""
        self.method.save(folder)
        self.history.write_public(folder)
        if self.familiarity:
            self.familiarity.save(folder)
        manifest = Manifest(
            method=self.method_name,
            labels=self.labels,
            options=publishable_values(self.method.options),
            preprocessing=self.preprocessing.to_json(),
            calibration=self.calibration.to_json(),
            training=self.training,
            versions=library_versions(),
        )
        write_manifest(manifest, folder)

    def pooled(self, pieces: PieceScores) -> np.ndarray:
        """One row of uncalibrated scores per text, where higher is better."""
        return self.method.pooled(pieces)

    def predict(
        self,
        texts: str | Iterable[Any] | Mapping[str, Any],
        *,
        ids: Sequence[str] | None = None,
        authors: Sequence[str | None] | None = None,
        text_column: str | Sequence[str] = (),
        **settings: Any,
    ) -> list[Prediction]:
        """Label texts.

        Args:
            texts: A text, several, or a table: a DataFrame, a Dataset, a batch of one, or a list of dicts.
                A table's texts and ids are found as a file's are.
            ids: One per text. By default they count from 1.
            authors: One per text, to answer each text from all the texts of its author.
            text_column: The column of a table's texts.
            **settings: The fields of `PredictSettings`, such as `candidates`, `min_confidence` or `explain`.

        Returns:
            One prediction per text, in order.

        Example:
            >>> model.predict(["I am agree with you ..."], candidates=["French", "Spanish"])[0].label
        """
        asked = build_options(PredictSettings, settings, "predict")
        explain, min_words = asked.explain, asked.min_words
        model = self.among(asked.candidates)
        decider = Decider(asked, model.labels, self.calibration)
        if explain and self.destinations and not isinstance(self.method, Llm):
            raise InputError("To explain this model would take a request for every word. Drop --explain.")
        given, own_ids = _texts_and_ids(texts, text_column)
        ids = own_ids if ids is None else list(ids)
        for name, values in (("id", ids), ("author", authors)):
            if values is not None and len(values) != len(given):
                raise InputError(
                    f"There are {len(values)} {name}s for {len(given)} texts. Give one per text."
                )
        languages = [] if asked.any_language else self.languages
        screened = screen(given, self.preprocessing, languages, min_words if authors is None else 1)
        if authors is None:
            pooled, places, answers = screened, None, model._answer(ids, screened, decider)
        else:
            pooled, places = pool_authors(screened, authors, self.preprocessing, min_words)
            shared = model._answer([""] * len(pooled.texts), pooled, decider)
            answers = [replace(deepcopy(shared[place]), id=id) for id, place in zip(ids, places, strict=True)]
        if explain and isinstance(model.method, Llm):
            _add_reasons(model.method, answers, [pooled.texts[at] for at in places or range(len(answers))])
        elif explain:
            explainer = Explainer(self.method, self.calibration, self.familiarity, decider.possible)
            explainer(answers, given, screened, pooled, places)
        return answers

    def judge(
        self, ids: Sequence[str], texts: list[str], words: np.ndarray, scores: np.ndarray, decider: Decider
    ) -> list[Prediction]:
        """The answers for screened texts with these pooled scores. Predicting and measuring share this."""
        strangeness = strangeness_of(self.familiarity, texts)
        unfamiliar = strangeness > (self.familiarity.limit if self.familiarity else np.inf)
        signs: dict[Doubt, np.ndarray] = {}
        if self.calibration.gate is not None:
            signs["no_sign"] = scores.sum(axis=1) < self.calibration.gate
        if self.training.get("only_imitations"):
            signs["uncalibrated"] = np.ones(len(texts), dtype=bool)
        signs["unfamiliar"] = unfamiliar
        answers = decider.decide(ids, scores, words, strangeness, signs)
        for row in np.flatnonzero(unanswered(scores, self.method.score_kind)).tolist():
            answers[row] = Prediction(ids[row], "uncertain", doubt="no_answer")
        if self.familiarity:
            asked = decider.settings.strangeness
            for answer, flagged, value in zip(
                answers, unfamiliar.tolist(), strangeness.tolist(), strict=True
            ):
                answer.unfamiliar, answer.strangeness = flagged, value if asked else None
        return answers

    def _answer(self, ids: list[str], screened: Screened, decider: Decider) -> list[Prediction]:
        texts, words, refused = screened.texts, screened.words, screened.refused
        scored = ids
        if refused:
            rows = [row for row in range(len(ids)) if row not in refused]
            scored, texts, words = [ids[row] for row in rows], [texts[row] for row in rows], words[rows]
        answers = []
        if texts:
            answers = self.judge(scored, texts, words, self.pooled(self.method.score(texts)), decider)
        if not refused:
            return answers
        following = iter(answers)
        return [
            Prediction(id, refused[row]) if row in refused else next(following) for row, id in enumerate(ids)
        ]
