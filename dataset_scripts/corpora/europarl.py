"""Europarl-13: speeches in the European Parliament, labelled with their speaker's language."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from nativelang.core.errors import InputError
from nativelang.dataset_scripts.builder import CorpusBuilder, Row, whole_records


class Europarl(CorpusBuilder):
    corpus = "europarl"
    layouts: ClassVar = {"tables": r"(translated|own-english)\.jsonl(\.gz)?"}
    variants = ("own-english",)
    expected = "translated.jsonl.gz or own-english.jsonl.gz"
    has_columns = True

    def documents(self) -> Iterator[Row]:
        # The two are never mixed: one has the English of translators, and the other that of the speakers.
        usual = "translated" if len(self.files) > 1 else self.files[0].name.partition(".")[0]
        part = "own-english" if "own-english" in self.chosen else usual
        files = [file for file in self.files if file.name.startswith(part)]
        if len(files) != 1:
            raise InputError(
                f"{self.source} holds {len(files)} files named {part}.jsonl.gz. Name the one to read."
            )
        columns = replace(
            self.columns, text=("text",), label="label", author="author", id="id", encoding=None
        )
        for record in whole_records(files[0], columns, labelled=True):
            id, split = f"{part}/{record.document['id']}", record.cells.get("split")
            yield record.document | {"id": id, "split": split}
