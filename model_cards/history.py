"""What is known of a model's training beyond its manifest. It goes into its card and its work folder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nativelang.core.storage.files import work_folder
from nativelang.core.storage.overlap import SEEN, read_seen, write_seen

if TYPE_CHECKING:
    from nativelang.core.scores.table import ScoreTable

_CARD, _RAW_SCORES = "README.md", "validation.parquet"


@dataclass(frozen=True)
class History:
    # Of a model trained in this process: the hashes of its authors and texts, and the
    # calibrated and raw scores of the authors who calibrated it.
    seen: dict[str, Any] | None = None
    scores: ScoreTable | None = None
    raw_scores: ScoreTable | None = None
    # Of a loaded model: its card as its owner left it, and its work folder, which need not exist.
    card: bytes | None = None
    work_dir: Path | None = None

    @classmethod
    def of_folder(cls, folder: Path) -> History:
        card = (folder / _CARD).read_bytes() if (folder / _CARD).is_file() else None
        return cls(card=card, work_dir=work_folder(folder))

    def seen_hashes(self, data_digest: str) -> dict[str, Any] | None:
        return self.seen or (read_seen(self.work_dir, data_digest) if self.work_dir else None)

    def write_card(self, folder: Path) -> None:
        from nativelang.model_cards.card import write_card

        if self.card is None:
            write_card(folder, self.scores)
        else:
            (folder / _CARD).write_bytes(self.card)

    def write_private(self, work_dir: Path, data_digest: str) -> None:
        """Write what is never published, in place of what an earlier model left there."""
        from nativelang.core.scores.table import write_scores

        seen = self.seen_hashes(data_digest)
        if work_dir == self.work_dir and seen:
            return
        for name in (SEEN, _RAW_SCORES):
            (work_dir / name).unlink(missing_ok=True)
        if seen:
            write_seen(seen, work_dir)
        if self.raw_scores is not None:
            write_scores(self.raw_scores, work_dir / _RAW_SCORES)
