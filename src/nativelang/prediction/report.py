"""The report on one document, which `predict --out x.html` and the live page share."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from nativelang.answers import explanation, reasons, verdict
from nativelang.answers.verdict import Prediction, PredictSettings
from nativelang.core.display import render
from nativelang.core.version import VERSION
from nativelang.dataset_scripts.corpora.catalog import CORPORA
from nativelang.identifier import Identifier
from nativelang.methods.attribution import Tokens, passage_cuts
from nativelang.prediction.stream import PredictedRow
from nativelang.text.own_words import blanked, without
from nativelang.text.preprocessing import Preprocessing

_PASSAGE_TOKENS = 150  # at most, unless that would make many passages
_PASSAGES = 10

render_report = partial(
    render, "prediction", wording=verdict, patterns=reasons, marks=explanation, corpora=CORPORA
)


@lru_cache(maxsize=1)  # the rows of one table follow each other
def _file_hash(path: Path, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Reporter:
    """Writes reports on the answers that a model, under this `name`, gave to the rows of `paths`."""

    identifier: Identifier
    settings: PredictSettings = field(default_factory=PredictSettings)
    by_author: bool = False
    name: str = ""
    paths: Sequence[Path] = ()

    def report(self, rows: Sequence[PredictedRow], at: int, in_full: bool = True) -> str:
        """One row's report, as HTML. The parts that take more predictions come only `in_full`."""
        record, prediction = rows[at]
        author = self.by_author and record.document["author"]
        others = [
            row for row in rows if author and row[0].document["author"] == author and row is not rows[at]
        ]
        given = [(one.document["text"] or "", answer.set_aside or []) for one, answer in (rows[at], *others)]
        texts = [without(*pair) for pair in given]
        # A large language model is sent no text but the one that the user chose to send.
        in_full = in_full and bool(prediction.probabilities) and not self.identifier.destinations
        evidence = prediction.explanation
        if in_full and not evidence:
            evidence = self._pooled(
                self.identifier, [blanked(*given[0]), *texts[1:]], explain=True
            ).explanation
        return render_report(
            "report.html.jinja",
            reporter=self,
            record=record,
            prediction=prediction,
            reasons=self.identifier.find_reasons(record.document["text"], prediction),
            evidence=evidence.evidence if evidence else [],
            words=Preprocessing.words(texts).tolist(),
            passages=self._passages(texts[0]) if in_full else None,
            names=self._with_and_without_names(texts) if in_full else None,
            hashes=self._hashes(rows[at]),
        )

    def about(self, notes: Sequence[str]) -> str:
        """The model, its data and the date, as HTML."""
        return render_report(
            "about.html.jinja", reporter=self, notes=notes, now=datetime.now(UTC), version=VERSION
        )

    def _predict(self, model: Identifier, texts: list[str], **more: Any) -> list[Prediction]:
        settings = replace(self.settings, explain=False, keep_all_words=True)
        return model.predict(texts, **vars(settings) | more)

    def _pooled(self, model: Identifier, texts: list[str], **more: Any) -> Prediction:
        return self._predict(model, texts, authors=["one"] * len(texts) if texts[1:] else None, **more)[0]

    def _passages(self, text: str) -> list[tuple[str, Prediction]]:
        tokens = Tokens(text)
        cuts = passage_cuts(tokens, max(_PASSAGE_TOKENS, len(tokens) // _PASSAGES)) if len(tokens) else []
        passages = [text[tokens.starts[first] : tokens.ends[stop - 1]] for first, stop in pairwise(cuts)]
        return list(zip(passages, self._predict(self.identifier, passages), strict=True))

    def _with_and_without_names(self, texts: list[str]) -> list[Prediction]:
        """Nothing, if the texts have no names."""
        models = [self.identifier.masking(mask) for mask in (False, True)]
        if all(models[0].preprocessing(text) == models[1].preprocessing(text) for text in texts):
            return []
        return [self._pooled(model, texts) for model in models]

    def _hashes(self, row: PredictedRow) -> dict[str, str]:
        """The SHA-256 of the file that a row came from, if that is known, and of its text."""
        record, hashes = row[0], {}
        id, text = str(record.document["id"]), record.document["text"] or ""
        named = [path for path in self.paths if path.name == id.partition("/")[0]]
        zips = [path for path in self.paths if path.suffix.lower() == ".zip" and "file" in record.cells]
        if len(paths := named or zips or self.paths) == 1:
            file = (
                paths[0] / record.cells.get("file", id.rpartition("/")[0]) if paths[0].is_dir() else paths[0]
            )
            if file.is_file():
                hashes[f"the file {file.name}"] = _file_hash(file, file.stat().st_mtime_ns)
        return hashes | {"the text": hashlib.sha256(text.encode(errors="replace")).hexdigest()}
