"""ICLE: university essays, one a file, with their writers' L1s in a table beside them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from nativelang.core.errors import InputError
from nativelang.dataset_scripts.builder import CorpusBuilder, Row, whole_records
from nativelang.readers.streams import read_text

# The opening code names the country. <R> and <*> stand for removed references and quotations.
_MARKUP = re.compile(r"<ICLE-[^<>\n]*>|<[R*]>")


class Icle(CorpusBuilder):
    corpus = "icle"
    layouts: ClassVar = {"texts": r"(?i:metadata\.(csv|xlsx))"}
    companions = r"[A-Z]{4}\w*\d\.txt"
    expected = (
        "metadata.csv, with the columns File name, Native language and Title, and files like BGSU1001.txt"
    )
    has_columns = True

    def documents(self) -> Iterator[Row]:
        texts = {file.stem: file for file in self.files if file.suffix == ".txt"}
        tables = [file for file in self.files if file.suffix != ".txt"]
        if len({table.parent for table in tables}) > 1:
            raise InputError(f"{self.source} holds both {tables[0]} and {tables[-1]}. Give one's folder.")
        # The table has no texts, so the files' names stand in for them.
        columns = replace(self.columns, text=("File name",), prompt=self.columns.prompt or "Title")
        for record in whole_records(tables[0], columns, labelled=True):
            name = (record.document["text"] or "").strip().removesuffix(".txt")
            if (file := texts.pop(name, None)) is None:
                self.skipped["listed essay(s) with no .txt file of their own"] += 1
            else:
                yield record.document | {"id": name, "text": _MARKUP.sub("", read_text(file))}
        if texts:
            self.skipped["essay(s) that the table does not list"] += len(texts)
