"""What is known of a model's training beyond its manifest. It goes into its card and its work folder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nativelang.core.documents import Documents
from nativelang.splits.overlap import TrainingRecord, private_record, public_record
from nativelang.storage.files import read_json, work_folder, write_json
from nativelang.storage.manifest import damaged
from nativelang.storage.migrations import migrate_seen

if TYPE_CHECKING:
    from nativelang.metrics.score_files import ScoreTable

SEEN_FORMAT = 2
SEEN = "seen.json"  # in a model, the public records of what it has seen; in its work folder, the private ones
_CARD, _RAW_SCORES = "README.md", "validation.parquet"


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
    # calibrated and raw scores of the authors who calibrated it.
    private: Sequence[TrainingRecord] = ()
    public: Sequence[TrainingRecord] = ()
    scores: ScoreTable | None = None
    raw_scores: ScoreTable | None = None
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
        card = (folder / _CARD).read_bytes() if (folder / _CARD).is_file() else None
        return cls(data_digest, public=_read_records(folder, data_digest), card=card, folder=folder.resolve())

    def _write(self, records: Sequence[TrainingRecord], folder: Path) -> None:
        if records:
            stored = {"data_digest": self.data_digest, "records": [*map(vars, records)]}
            write_json(folder / SEEN, stored, SEEN_FORMAT)

    def private_records(self) -> Sequence[TrainingRecord]:
        return _read_records(work_folder(self.folder), self.data_digest) if self.folder else self.private

    def seen(self) -> Sequence[TrainingRecord]:
        """The best that is known of what the model has learnt from."""
        return self.private_records() or self.public or [TrainingRecord()]

    def write_public(self, folder: Path) -> None:
        self._write(self.public, folder)

    def write_card(self, folder: Path) -> None:
        from nativelang.model_cards.card import write_card

        if self.card is None:
            write_card(folder, self.scores)
        else:
            (folder / _CARD).write_bytes(self.card)

    def write_private(self, out: Path) -> None:
        """Write what is never published beside `out`, in place of what an earlier model left there."""
        from nativelang.metrics.score_files import write_scores

        records, work_dir = self.private_records(), work_folder(out)
        if out.resolve() == self.folder and records:
            return
        for name in (SEEN, _RAW_SCORES):
            (work_dir / name).unlink(missing_ok=True)
        self._write(records, work_dir)
        if self.raw_scores is not None:
            write_scores(self.raw_scores, work_dir / _RAW_SCORES)
