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
from nativelang.readers import Record
from nativelang.text.own_words import blanked, without
from nativelang.text.preprocessing import Preprocessing

_PASSAGE_TOKENS = 150  # at most, unless that would make many passages
_PASSAGES = 10

render_report = partial(
    render,
    "prediction",
    wording=verdict,
    patterns=reasons,
    marks=explanation,
    corpora=CORPORA,
    version=VERSION,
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
        (record, prediction), model = rows[at], self.identifier
        author = self.by_author and record.document["author"]
        pooled = [(one, answer) for one, answer in rows if author and one.document["author"] == author]
        text, aside = record.document["text"] or "", prediction.set_aside or []
        others = [
            without(one.document["text"] or "", it.set_aside or []) for one, it in pooled if one is not record
        ]
        texts = [without(text, aside), *others]
        parts: dict[str, Any] = {
            "words": Preprocessing.words(texts).tolist(),
            "explanation": prediction.explanation,
        }
        if prediction.probabilities and model.reads_english:
            parts["reasons"] = reasons.find_reasons(text, aside)
        # A large language model is sent no text but the one that the user chose to send.
        if in_full and prediction.probabilities and not model.destinations:
            parts |= {"passages": self._passages(texts[0]), "names": self._with_and_without_names(texts)}
            if not self.settings.explain:
                parts["explanation"] = self._pooled(model, [blanked(text, aside), *others], True).explanation
        values = {"record": record, "prediction": prediction, "hashes": self._hashes(record)}
        return render_report("report.html.jinja", reporter=self, **values, **parts)

    def about(self, notes: Sequence[str]) -> str:
        """The model, its data and the date, as HTML."""
        return render_report("about.html.jinja", reporter=self, notes=notes, now=datetime.now(UTC))

    def _predict(self, model: Identifier, texts: list[str], **more: Any) -> list[Prediction]:
        """The texts are the writer's own words already."""
        return model.predict(texts, **vars(replace(self.settings, keep_all_words=True)) | more)

    def _pooled(self, model: Identifier, texts: list[str], explain: bool = False) -> Prediction:
        return self._predict(model, texts, authors=["one"] * len(texts), explain=explain)[0]

    def _passages(self, text: str) -> list[tuple[str, Prediction]]:
        tokens = Tokens(text)
        cuts = passage_cuts(tokens, max(_PASSAGE_TOKENS, len(tokens) // _PASSAGES)) if len(tokens) else []
        passages = [text[tokens.starts[first] : tokens.ends[stop - 1]] for first, stop in pairwise(cuts)]
        return list(zip(passages, self._predict(self.identifier, passages, explain=False), strict=True))

    def _with_and_without_names(self, texts: list[str]) -> list[Prediction]:
        """Nothing, if the texts have no names."""
        models = [self.identifier.masking(mask) for mask in (False, True)]
        if all(models[0].preprocessing(text) == models[1].preprocessing(text) for text in texts):
            return []
        return [self._pooled(model, texts) for model in models]

    def _hashes(self, record: Record) -> dict[str, str]:
        """The SHA-256 of the file that a record came from, if that is known, and of its text."""
        id, text = str(record.document["id"]), (record.document["text"] or "").encode(errors="replace")
        named = [path for path in self.paths if path.name == id.partition("/")[0]]
        zips = [path for path in self.paths if path.suffix.lower() == ".zip" and "file" in record.cells]
        paths, hashes = named or zips or self.paths, {}
        for path in paths if len(paths) == 1 else ():
            file = path / record.cells.get("file", "") if path.is_dir() else path
            if file.resolve().is_relative_to(path.resolve()) and file.is_file():
                hashes[f"the file {file.name}"] = _file_hash(file, file.stat().st_mtime_ns)
        return hashes | {"the text": hashlib.sha256(text).hexdigest()}
