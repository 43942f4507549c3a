"""Write a model's folder."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from nativelang.core.method import Method
from nativelang.core.pieces import PieceScores
from nativelang.core.storage.files import new_folder
from nativelang.core.storage.manifest import MANIFEST
from nativelang.identifier import Identifier
from nativelang.model_cards.card import write_card
from nativelang.model_cards.provenance import checkpoint_corpora, hide_local_checkpoints
from nativelang.training.adapt import unshifted
from nativelang.training.scoring import score_table

if TYPE_CHECKING:
    from datasets import Dataset


def _inherited_corpora(method: Method) -> set[str]:
    """What the checkpoints of a method, or of its members, had learnt. Those terms bind it too."""
    checkpoint = getattr(method.options, "model", None)
    own = set(checkpoint_corpora(checkpoint) if checkpoint else [])
    return own.union(*map(_inherited_corpora, getattr(method, "methods", [])))


def save(
    identifier: Identifier,
    out: Path,
    overwrite: bool = False,
    held_out: tuple[Dataset, PieceScores] | None = None,
) -> None:
    """Write a model's folder with its card, whole or not at all.

    `held_out` is the documents that calibrated the model and their raw scores. The card reports on them.
    """
    table = None
    if held_out is not None:
        # A shift to a target is right only there, and these authors are of the training corpus.
        table = score_table(unshifted(identifier), held_out[0], "held-out", held_out[1])
    if inherited := _inherited_corpora(identifier.method):
        identifier.training["checkpoint_corpora"] = sorted(inherited)
    with new_folder(out, overwrite, MANIFEST) as folder:
        identifier.write(folder)
        hide_local_checkpoints(folder)
        write_card(folder, table)
