"""PELIC: coursework from the University of Pittsburgh's English Language Institute."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from nativelang.dataset_scripts.builder import CorpusBuilder, Row, whole_records


class Pelic(CorpusBuilder):
    corpus = "pelic"
    layouts: ClassVar = {"compiled": r"(PELIC_)?compiled[^/]*\.csv(\.gz|\.zst)?"}
    variants = ("all-versions",)
    expected = "PELIC_compiled.csv, or a table of it with columns for the text and the L1"
    takes_any_file = has_columns = True
    unique_ids = False

    def documents(self) -> Iterator[Row]:
        columns = replace(self.columns, label=self.columns.label or "L1")
        for record in whole_records(self.only_file(), columns, labelled=False):
            # Later versions were revised after a teacher's feedback.
            if record.cells.get("version", "1") != "1" and "all-versions" not in self.chosen:
                self.skipped["revision(s) of an earlier answer"] += 1
            elif record.document["label"] == "Other":
                self.skipped["text(s) whose L1 is 'Other'"] += 1
            else:
                yield record.document
