"""Write & Improve 2024: practice essays, each in the versions that its writer submitted."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from nativelang.core.errors import InputError
from nativelang.dataset_scripts.builder import CorpusBuilder, Row, whole_records
from nativelang.dataset_scripts.locations import split_name

_MISSING = ("", "NA")


class WriteAndImprove(CorpusBuilder):
    corpus = "write-and-improve"
    layouts: ClassVar = {"whole": r"en-writeandimprove2024-corpus\.tsv"}
    variants = ("final-versions",)
    expected = "whole-corpus/en-writeandimprove2024-corpus.tsv"
    takes_any_file = has_columns = True

    def documents(self) -> Iterator[Row]:
        columns = replace(
            self.columns,
            text=("text",),
            label="language",
            author="public_user_id",
            id="public_essay_id",
            prompt=self.columns.prompt or "public_prompt_id",
            # Human ratings are missing for most versions.
            proficiency=self.columns.proficiency or "automarker_cefr_level",
        )
        # Later versions were revised after the site's feedback.
        version = "final" if "final-versions" in self.chosen else "first"
        records = list(whole_records(self.only_file(), columns, labelled=True))
        # The splits are by writer, and some rows give none.
        given = ((record.document["author"], split_name(record.cells.get("split", ""))) for record in records)
        splits = {author: split for author, split in given if split}
        for record in records:
            row, cells = record.document, record.cells
            if (flag := cells.get(f"is_{version}_version")) is None:
                raise InputError(f"{self.source} has no column is_{version}_version. Give {self.expected}.")
            if flag.strip().upper() != "TRUE":
                self.skipped[f"version(s) of an essay that are not its {version}"] += 1
            else:
                unknown = {field: None for field in ("label", "proficiency") if row[field] in _MISSING}
                yield row | unknown | {"split": splits.get(row["author"], "NA")}
