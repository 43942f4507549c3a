"""Imitated learners: synthetic English that a language model wrote, shipped with the package."""

import re
from collections.abc import Iterator
from pathlib import Path

from nativelang.core import InputError
from nativelang.dataset_scripts.builder import CorpusBuilder, Document
from nativelang.readers.streams import read_lines

NATIVE = "English"
_HEADING = re.compile(r"^(#(?= )|##(?!#)) *(.+)$", re.MULTILINE)


def read_batch(path: Path) -> Iterator[Document]:
    """The texts of one file, in which "# task" begins a task and "## L1" a text."""
    parts = ["#", "", *_HEADING.split("".join(read_lines(path)))]  # the top of the file has no task
    task, number = None, 0
    for marks, title, text in zip(parts[0::3], parts[1::3], parts[2::3], strict=True):
        if marks == "#" and text.strip():
            raise InputError(
                f"{path} has text with no L1: {text.strip()[:40]!r}. Put a line such as ## Thai above it."
            )
        if marks == "#":
            task = title.strip() or None
        else:
            number += 1
            fields = {"label": title.strip(), "prompt": task, "domain": path.stem}
            yield {"id": f"{path.stem}-{number}", "text": text.strip(), **fields}


class Imitated(CorpusBuilder):
    def documents(self) -> Iterator[Document]:
        # As one more L1, native English would come to mean "fluent and casual", and take real learners.
        wanted = self.chosen.intersection(self.corpus.variants) or {"learners"}
        if len({path.stem for path in self.files}) < len(self.files):
            raise InputError(f"{self.source} holds two batches of the same name. Rename one.")
        for path in self.files:
            for row in read_batch(path):
                if ("natives" if row["label"] == NATIVE else "learners") in wanted:
                    row["author"] = row["id"]  # each text imitates another writer
                    yield row
