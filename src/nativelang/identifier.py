"""The Identifier: a trained method with its cleaning and calibration, ready for new text."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from nativelang.answers.calibration import Calibration
from nativelang.answers.explanation import Explainer
from nativelang.answers.familiarity import FILE as FAMILIARITY
from nativelang.answers.familiarity import Familiarity, strangeness_of
from nativelang.answers.reasons import find_reasons
from nativelang.answers.screening import Screened, pool_authors, readable, screen
from nativelang.answers.verdict import Assessment, Decider, Doubt, Prediction, PredictSettings, leaders
from nativelang.core import InputError, first_line, track
from nativelang.core.display import printable
from nativelang.core.errors import ModelCaution
from nativelang.core.extras import naming_extras
from nativelang.core.labels import normalise_label
from nativelang.core.options import build_options, publishable_values
from nativelang.core.version import library_versions
from nativelang.llm.method import Llm, UntrainedLlm, is_llm, llm_names, must_mask
from nativelang.llm.server import server_of
from nativelang.methods.contract import Method
from nativelang.methods.own_code import only_allowed
from nativelang.methods.pieces import PieceScores, unanswered
from nativelang.methods.registry import check_savable, method_class, method_options
from nativelang.model_cards.history import History
from nativelang.readers import Columns
from nativelang.readers.memory import as_row, is_names, is_table, memory_table
from nativelang.readers.records import table_records
from nativelang.ready.catalog import model_folder
from nativelang.storage.files import new_folder
from nativelang.storage.manifest import (
    MANIFEST,
    Manifest,
    TrainingSummary,
    damaged,
    read_manifest,
    write_manifest,
)
from nativelang.text.own_words import blanked, find_passages, words_in
from nativelang.text.preprocessing import Preprocessing

__all__ = ["Identifier", "Prediction"]

_LABELS_SHOWN = 5
_UNCALIBRATED = (
    "{} is asked with no training, so its answers are uncalibrated. It may have read public corpora."
)


def _texts_and_ids(given: Any, text_column: str | Sequence[str]) -> tuple[list[Any], list[str]]:
    columns = Columns((text_column,) if isinstance(text_column, str) else tuple(text_column))
    if is_table(given := as_row(given, columns)):
        rows = [*table_records(memory_table(given), columns)]
        return [row.document["text"] for row in rows], [str(row.document["id"]) for row in rows]
    if is_names(given) or not isinstance(given, Iterable):
        raise InputError(f"This {type(given).__name__} cannot be labelled. Give texts, or one table of them.")
    texts = [given] if isinstance(given, str) else list(given)
    return texts, [*map(str, range(1, len(texts) + 1))]


def _add_claims(llm: Llm, answers: list[Prediction], scored: list[str]) -> None:
    labelled = {row: (scored[row], answer.label) for row, answer in enumerate(answers) if answer.label}
    for row, reasons in zip(labelled, llm.reasons([*labelled.values()]), strict=True):
        answers[row].claimed_reasons = reasons


@dataclass(repr=False)
class Identifier:
    """Tells the first language of a text's writer. Get one from `train` or `from_pretrained`.

    Example:
        >>> model = Identifier.from_pretrained("learner")
        >>> [answer] = model.predict(essay)
        >>> answer.label, answer.probabilities
    """

    method_name: str
    method: Method
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    calibration: Calibration = field(default_factory=Calibration)
    training: TrainingSummary = field(default_factory=TrainingSummary)
    familiarity: Familiarity | None = None
    history: History = field(default_factory=History)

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
    def reads_english(self) -> bool:
        """Whether its answers can have reasons, which are known only for English."""
        return "English" in self.languages or not self.languages

    @property
    def caution(self) -> str | None:
        """What the model is not for, if it is easily misused."""
        return self.training.get("caution")

    @property
    def destinations(self) -> list[str]:
        """A sentence for each large language model that the texts are sent to."""
        masked = " Their names and places are masked." if self.preprocessing.mask else ""
        return [server_of(name).destination + masked for name in llm_names(self.method.options)]

    def with_candidates(self, labels: Iterable[str] | None) -> Identifier:
        """For `llm:NAME` and two or more L1s, a model that is offered just those. Any other is unchanged."""
        if not isinstance(self.method, UntrainedLlm) or labels is None:
            return self
        given = labels.split(",") if isinstance(labels, str) else labels
        names = {normalise_label(str(name)) for name in given}
        return replace(self, method=self.method.among(names)) if len(names) > 1 else self

    def masking(self, mask: bool = True) -> Identifier:
        """Hide names, places, nationalities and languages, as in `model.masking().predict(text)`.

        Args:
            mask: False shows them again.

        Returns:
            A copy of the model, which shares its weights.
        """
        return replace(self, preprocessing=replace(self.preprocessing, mask=mask))

    @classmethod
    @naming_extras()
    def from_pretrained(
        cls,
        model: str | os.PathLike[str],
        *,
        revision: str | None = None,
        int8: bool = False,
        accept_licence: bool = False,
        allow_code: str | Sequence[str] = (),
    ) -> Identifier:
        """Load a model.

        Args:
            model: A ready model's name, a saved model's folder or Hub id (`owner/name[@revision]`), or
                `llm:NAME` for a large language model on the server at OPENAI_BASE_URL.
            revision: A branch, tag or commit on the Hub.
            int8: Run a transformer classifier in 8 bits: faster on a CPU, with slightly different scores.
            accept_licence: Let a ready model that is not yet built download its corpus, and train on it.
            allow_code: The modules whose code a model of someone's own features or members may run.

        Returns:
            The model. If it has a `caution`, that is given as a warning.

        Example:
            >>> model = Identifier.from_pretrained("models/mine")
        """
        if is_llm(model) and not revision:
            llm = UntrainedLlm.named(model)
            identifier = cls("llm", llm, training={"caution": _UNCALIBRATED.format(llm.options.name)})
        else:
            identifier = cls._from_folder(model_folder(model, revision, accept_licence), allow_code)
        if int8:
            identifier.method.use_int8()
        if identifier.caution:
            warnings.warn(identifier.caution, ModelCaution, stacklevel=3)  # past the decorator
        return identifier

    @classmethod
    def _from_folder(cls, folder: Path, allow_code: str | Sequence[str]) -> Identifier:
        manifest = read_manifest(folder)
        try:
            with only_allowed(allow_code, manifest.training.get("code")):
                options = method_options(manifest.method, manifest.options)
                method = method_class(manifest.method)(manifest.labels, options)
                method.load(folder)
            familiarity = Familiarity.load(folder) if FAMILIARITY in manifest.files else None
            if (extra := manifest.training.get("extra", {})).get("weight"):
                from nativelang.stacking.ensemble.with_extra import WithExtra

                method = WithExtra.around(method, folder, familiarity if extra.get("grows") else None)
            steps = Preprocessing(**manifest.preprocessing)
            calibration = Calibration.from_json(manifest.calibration)
            # A calibration of the wrong shape fails here, and not at the first text.
            calibration.log_probabilities(np.zeros((1, len(manifest.labels))), np.ones(1))
        except (InputError, ImportError, MemoryError):
            raise
        except Exception as error:  # each library has its own errors for a file that it cannot parse
            raise damaged(folder, first_line(error)) from error
        history = History.of_folder(folder, manifest.training.get("data_digest", ""))
        return cls(manifest.method, method, steps, calibration, manifest.training, familiarity, history)

    def save_pretrained(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model and its card, whole or not at all, as in `model.save_pretrained("models/mine")`.

        Args:
            folder: A new folder. What must stay private goes beside it, to `folder.work`.
            overwrite: Replace a model that is there.
        """
        check_savable(self.method_name)
        out = Path(folder).expanduser()
        manifest = Manifest(
            method=self.method_name,
            labels=self.labels,
            options=publishable_values(self.method.options),
            preprocessing=self.preprocessing.to_json(),
            calibration=self.calibration.to_json(),
            training=self.training,
            versions=library_versions(),
        )
        with new_folder(out, overwrite, MANIFEST) as partial:
            self.method.save(partial)
            self.history.write_public(partial)
            if self.familiarity:
                self.familiarity.save(partial)
            write_manifest(manifest, partial)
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
        """Upload the model as `nativelang push` does, as in `model.push_to_hub("you/l1")`.

        Args:
            repo_id: `owner/name`, or a name under your own account.
            public: Make a new repository public. By default it is private.
            license: The licence to name in the card.
            confirm_rights: Say that you may publish a model of these corpora.
            overwrite: Replace a model that is there.
            token: A Hub token, in place of the one that you logged in with.

        Returns:
            The model's id, as `owner/name@revision`.
        """
        from nativelang.model_cards.push import Destination, full_id, pack, push

        check_savable(self.method_name)
        destination = Destination(repo_id, public, overwrite, token)
        destination = replace(destination, repo_id=full_id(destination))
        with TemporaryDirectory() as scratch:
            self.save_pretrained(folder := Path(scratch) / "model")
            commit = push(pack(folder, destination.repo_id, licence=license), destination, confirm_rights)
        return f"{destination.repo_id}@{commit.revision}"

    @naming_extras()
    def predict(
        self,
        texts: str | Iterable[Any] | Mapping[str, Any],
        *,
        ids: Sequence[str] | None = None,
        authors: Sequence[str | None] | None = None,
        text_column: str | Sequence[str] = (),
        shared: np.ndarray | None = None,
        **settings: Any,
    ) -> list[Prediction]:
        """Tell the first language of each text's writer.

        Args:
            texts: A string, strings, or a table: a DataFrame, a Dataset, a batch of one, or a list of dicts.
            ids: One per text. By default they are the table's, or count from 1.
            authors: One per text. Each text is then answered from all the texts of its author.
            text_column: The table's column of texts, if it is not found by its name.
            shared: If the texts are one batch of an input, `text.own_words.find_shared` of that input.
            **settings: The fields of `PredictSettings`, which are the flags of `nativelang predict`: such as
                `candidates`, `prior`, `min_confidence`, `coverage`, `likelihood_ratio` and `explain`.

        Returns:
            One prediction per text, in order.

        Example:
            >>> answers = model.predict(essays, candidates=["French", "German"], coverage=0.9)
        """
        asked = build_options(PredictSettings, settings, "predict")
        model = self.with_candidates(asked.candidates)
        decider = Decider(asked, model.labels, self.calibration)
        if asked.explain and self.destinations and not isinstance(self.method, Llm):
            raise InputError("To explain this model would take a request for every word. Drop --explain.")
        given, own_ids = _texts_and_ids(texts, text_column)
        ids = own_ids if ids is None else list(ids)
        for name, cells in (("id", ids), ("author", authors)):
            if cells is not None and len(cells) != len(given):
                raise InputError(f"There are {len(cells)} {name}s for {len(given)} texts. Give one per text.")

        languages = [] if asked.any_language else self.languages
        whole, least = readable(given), asked.min_words if authors is None else 1
        passages = [[] for _ in whole] if asked.keep_all_words else find_passages(whole, shared, authors)
        screened = screen(given, passages, self.preprocessing, languages, least)
        if authors is None:
            answers, scored = model._answer(ids, screened, decider), screened.texts
        else:
            pooled, places = pool_authors(screened, authors, self.preprocessing, asked.min_words)
            common = model._answer([""] * len(pooled.texts), pooled, decider)
            answers = [replace(deepcopy(common[place]), id=id) for id, place in zip(ids, places, strict=True)]
            scored = [pooled.texts[place] for place in places]
        for answer, text, aside in zip(answers, whole, passages, strict=True):
            answer.words_set_aside, answer.set_aside = words_in(text, aside), aside
            if asked.explain and answer.probabilities and self.reads_english:
                answer.reasons = find_reasons(text, aside)
        if asked.explain and isinstance(model.method, Llm):
            _add_claims(model.method, answers, scored)
        elif asked.explain:
            explainer = Explainer(self.method, self.calibration, self.familiarity, decider.possible)
            rows = [row for row, answer in enumerate(answers) if leaders(answer)]
            for row in track(sorted(rows, key=lambda row: scored[row]), "Explaining"):  # an author's together
                one, own = answers[row], blanked(whole[row], passages[row])
                texts = own, screened.texts[row], scored[row]
                one.explanation = explainer.explain(one.id, one.probabilities or {}, *texts)
        return answers

    def assess(self, texts: list[str], words: np.ndarray, pieces: PieceScores) -> Assessment:
        """Pool and calibrate the method's scores of these texts. Predicting and measuring share this."""
        scores, strangeness = self.method.pooled(pieces), strangeness_of(self.familiarity, texts)
        gate = -np.inf if self.calibration.gate is None else self.calibration.gate
        signs: dict[Doubt, np.ndarray] = {
            "no_sign": scores.sum(axis=1) < gate,
            "uncalibrated": np.full(len(texts), self.training.get("only_imitations", False)),
            "unfamiliar": strangeness > (self.familiarity.limit if self.familiarity else np.inf),
        }
        logs = self.calibration.log_probabilities(scores, words, strangeness)
        blank = unanswered(scores, self.method.score_kind)
        return Assessment(pieces, logs, words, strangeness if self.familiarity else None, signs, blank)

    def _answer(self, ids: list[str], screened: Screened, decider: Decider) -> list[Prediction]:
        rows = [row for row in range(len(ids)) if row not in screened.refused]
        answers = {row: Prediction(ids[row], status) for row, status in screened.refused.items()}
        if texts := [screened.texts[row] for row in rows]:
            found = self.assess(texts, screened.words[rows], self.method.score(texts))
            answers.update(zip(rows, decider.decide([ids[row] for row in rows], found), strict=True))
        return [answers[row] for row in range(len(ids))]
