"""Write a model's folder."""

from pathlib import Path

from nativelang.core.manifest import MANIFEST
from nativelang.core.storage import new_folder
from nativelang.identifier import Identifier


def save(identifier: Identifier, out: Path, overwrite: bool = False) -> None:
    """Write a model's folder, whole or not at all."""
    with new_folder(out, overwrite, MANIFEST) as folder:
        identifier.write(folder)
