"""How data is read, prepared and split. Each field is also a command-line flag and a recipe key."""

from dataclasses import dataclass

from nativelang.core.options import option
from nativelang.readers import Columns
from nativelang.text.cleaning import PRESETS


@dataclass(frozen=True)
class ReadingOptions:
    text_column: tuple[str, ...] = option((), "the column of texts; several (A,B) are joined")
    label_column: str | None = option(None, "the column of L1s")
    author_column: str | None = option(None, "the column of writers, who are kept on one side of a split")
    id_column: str | None = option(None, "the column of ids")
    prompt_column: str | None = option(None, "the column of prompts")
    proficiency_column: str | None = option(None, "the column of proficiency levels")
    domain_column: tuple[str, ...] = option(
        (), "a column to control for, such as the genre or the course; several (A,B) are joined"
    )
    sheet: str | None = option(None, "the sheet of a workbook, by name or number")
    header_row: int | None = option(None, "the row of a table's header, from 1, or 0 if it has none", low=0)
    encoding: str | None = option(None, "the encoding of text files, such as cp1251, if it is not found")
    data_config: str | None = option(None, "a config of a Hub dataset or export, or a variant of a corpus")
    data_revision: str | None = option(None, "the branch, tag or commit of a Hub dataset")
    accept_licence: bool = option(False, "accept the corpus's licence, so that fce or pelic downloads it")


@dataclass(frozen=True)
class PreparingOptions:
    cleaning: str = option("default", f"the cleaning preset: {', '.join(PRESETS)}")
    keep_all_words: bool = option(False, "keep quotations, references, e-mail and shared passages")
    language: str | None = option(None, "drop texts that are clearly not in this language")
    drop_duplicates: bool = option(False, "keep one copy of each text")
    join_words: int | None = option(None, "join each author's texts into ones of N words", low=1)
    chunk_sentences: int | None = option(None, "join each author's texts into ones of N sentences", low=1)
    join_authors: bool = option(False, "join each author's texts into one")
    min_words: int = option(1, "drop texts of fewer than N words", low=0)
    first_words: int | None = option(None, "keep each text's first N words", low=1)
    merge_labels: tuple[str, ...] = option(
        (),
        "rename or drop L1s, as in Mandarin=Chinese,Other=drop,*=keep, or by a file of such rules",
        metavar="RULES",
    )
    labels: tuple[str, ...] = option((), "keep only these L1s (A,B)")
    shared_labels: bool = option(False, "keep only the L1s that every DATA has")
    min_authors: int = option(0, "drop L1s with fewer than N writers", low=0)
    native: str | None = option(None, "label each text Native or Non-native, by whether this is its L1")
    max_per_author: int | None = option(None, "keep at most N texts of each writer", low=1)
    max_per_label: int | None = option(None, "keep at most N texts of each L1", low=1)
    num_proc: int = option(1, "prepare the texts on N processes", low=1)


@dataclass(frozen=True)
class SplittingOptions:
    protocol: str | None = option(None, "a named way to split the data, or a file from --save-splits")
    protocol_fold: int = option(0, "the protocol's fold or draw, from 0", low=0)
    split: str | None = option(None, "train, validation, test or all; several as train+validation")
    data_seed: int = option(0, "the seed of protocols and caps", low=0)
    save_splits: str | None = option(None, "write the ids of each split to this JSON file", metavar="FILE")


@dataclass(frozen=True)
class DataOptions(SplittingOptions, PreparingOptions, ReadingOptions):
    @property
    def columns(self) -> Columns:
        return Columns(
            self.text_column, self.label_column, self.author_column, self.id_column, self.sheet,
            self.encoding, prompt=self.prompt_column, proficiency=self.proficiency_column,
            domain=self.domain_column, header_row=self.header_row,
        )  # fmt: skip
