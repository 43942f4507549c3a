"""What a model was made from: its corpora, its checkpoints, and the writers and texts that it has seen."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nativelang.core import Documents
from nativelang.splits.overlap import TrainingRecord, private_record, public_record
from nativelang.storage.files import read_json, work_folder, write_json
from nativelang.storage.manifest import Manifest, damaged
from nativelang.storage.migrations import migrate_seen

if TYPE_CHECKING:
    from nativelang.metrics.score_files import ScoreTable

SEEN_FORMAT = 2
SEEN = "seen.json"  # in a model, the public records of what it has seen; in its work folder, the private ones
CARD = "README.md"
_HELD_OUT = "validation.parquet"


def read_record(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError):
        raise damaged(path.parent, f"{path.name} is not a JSON object") from None


def part_options(folder: Path, manifest: Manifest) -> dict[str, dict[str, Any]]:
    """The model's options, under "", and those of each member of a stack, under its folder."""
    members = [Path(name) for name in manifest.files if Path(name).name == "member.json"]
    return {"": manifest.options} | {
        path.parent.as_posix(): read_record(folder / path)["options"] for path in members
    }


def all_corpora(training: Mapping[str, Any]) -> list[str]:
    """Every corpus that shaped the weights: labelled, adapted or tuned to, or learnt by the checkpoint."""
    keys = ("corpora", "target_corpora", "tuning_corpora", "checkpoint_corpora")
    return list(dict.fromkeys(name for key in keys for name in training.get(key, [])))


def _read_records(folder: Path, data_digest: str) -> list[TrainingRecord]:
    """No records if there is no file, or if it is that of another model."""
    if not (folder / SEEN).is_file():
        return []
    try:
        stored = migrate_seen(read_json(folder / SEEN, SEEN_FORMAT))
        return [
            TrainingRecord(**record) for record in stored["records"] if stored["data_digest"] == data_digest
        ]
    except (KeyError, TypeError):
        raise damaged(folder, f"{SEEN} has missing or unknown fields") from None


@dataclass(frozen=True)
class History:
    data_digest: str = ""
    # Of a model trained in this process: the records of all that it has learnt from, and the
    # scores of the authors who calibrated it.
    private: Sequence[TrainingRecord] = ()
    public: Sequence[TrainingRecord] = ()
    scores: ScoreTable | None = None
    # Of a loaded model, which has its public records too: its card as its owner left it, and its folder.
    card: bytes | None = None
    folder: Path | None = None

    @classmethod
    def of_training(cls, documents: Documents, data_digest: str, sources: Sequence[History]) -> History:
        """`sources` are those of the teachers and checkpoints. What they have seen, the model has too."""
        private, public = [private_record(documents)], [public_record(documents, salt=data_digest)]
        for source in sources:
            private += source.seen()
            public += source.public
        return cls(data_digest, private, public)

    @classmethod
    def of_folder(cls, folder: Path, data_digest: str) -> History:
        card = (folder / CARD).read_bytes() if (folder / CARD).is_file() else None
        return cls(data_digest, public=_read_records(folder, data_digest), card=card, folder=folder.resolve())

    def _write(self, records: Sequence[TrainingRecord], folder: Path) -> None:
        if records:
            stored = {"data_digest": self.data_digest, "records": [*map(vars, records)]}
            write_json(folder / SEEN, stored, SEEN_FORMAT)

    def private_records(self) -> Sequence[TrainingRecord]:
        return _read_records(work_folder(self.folder), self.data_digest) if self.folder else self.private

    def seen(self) -> Sequence[TrainingRecord]:
        """The records of the training data: the private ones if they are at hand, or else the public."""
        return self.private_records() or self.public or [TrainingRecord()]

    def write_public(self, folder: Path) -> None:
        self._write(self.public, folder)

    def write_card(self, folder: Path) -> None:
        from nativelang.model_cards.card import write_card

        if self.card is None:
            write_card(folder, self.scores)
        else:
            (folder / CARD).write_bytes(self.card)

    def write_private(self, out: Path) -> None:
        """Write what is never published beside `out`, in place of what an earlier model left there."""
        from nativelang.metrics.score_files import write_scores

        records, work_dir = self.private_records(), work_folder(out)
        if out.resolve() == self.folder and records:
            return
        for name in (SEEN, _HELD_OUT):
            (work_dir / name).unlink(missing_ok=True)
        self._write(records, work_dir)
        if self.scores is not None:
            write_scores(self.scores, work_dir / _HELD_OUT)
