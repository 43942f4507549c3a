"""Corpora of university students' writing: PELIC, ICLE and ICNALE."""

import re
from collections.abc import Iterator

from nativelang.core import InputError
from nativelang.dataset_scripts.builder import CorpusBuilder, Document


class Pelic(CorpusBuilder):
    """PELIC: coursework from the University of Pittsburgh's English Language Institute."""

    def documents(self) -> Iterator[Document]:
        file = self.only_file()
        text = self.columns.text or (("text",) if file.name == "PELIC_compiled.csv" else ())
        for record in self.records(file, labelled=False, text=text, label=self.columns.label or "L1"):
            # Later versions were revised after a teacher's feedback.
            if record.cells.get("version", "1") != "1" and "all-versions" not in self.chosen:
                self.skipped["revision(s) of an earlier answer"] += 1
            elif record.document["label"] == "Other":
                self.skipped["text(s) whose L1 is 'Other'"] += 1
            else:
                yield record.document


# The opening code names the country. <R> and <*> stand for removed references and quotations.
_MARKUP = re.compile(r"<ICLE-[^<>\n]*>|<[R*]>")


class Icle(CorpusBuilder):
    """ICLE: university essays, one a file, with their writers' L1s in a table beside them."""

    def documents(self) -> Iterator[Document]:
        texts = {file.stem: file for file in self.files if file.suffix == ".txt"}
        tables = [file for file in self.files if file.suffix != ".txt"]
        if len({table.parent for table in tables}) > 1:
            raise InputError(f"{self.source} holds both {tables[0]} and {tables[-1]}. Give one's folder.")
        # The table has no texts, so the files' names stand in for them.
        for record in self.records(tables[0], text=("File name",), prompt=self.columns.prompt or "Title"):
            name = (record.document["text"] or "").strip().removesuffix(".txt")
            if (file := texts.pop(name, None)) is None:
                self.skipped["listed essay(s) with no .txt file of their own"] += 1
            else:
                yield record.document | {"id": name, "text": _MARKUP.sub("", self.text_of(file))}
        if texts:
            self.skipped["essay(s) that the table does not list"] += len(texts)


# Pakistan, the Philippines and Singapore have no one main L1.
_LANGUAGES = {
    "CHN": "Chinese", "ENS": "English", "HKG": "Cantonese", "IDN": "Indonesian",
    "JPN": "Japanese", "KOR": "Korean", "THA": "Thai", "TWN": "Chinese",
}  # fmt: skip


class Icnale(CorpusBuilder):
    """ICNALE's Written Essays: two by each student. File names give all but the text."""

    def documents(self) -> Iterator[Document]:
        seen = set()
        # The release has each essay in several folders, and the first in order is the plain one.
        for file in self.files:
            region, topic, student, level = re.findall(self.corpus.layouts["essays"], file.name)[0]
            label = f"Region {region}" if "regions" in self.chosen else _LANGUAGES.get(region)
            if (id := f"{region}_{topic}_{student}") in seen:
                self.skipped["file(s) that hold an essay a second time"] += 1
            elif label is None:
                self.skipped[f"essay(s) from {region}, which does not tell one L1"] += 1
            else:
                yield {
                    "id": id,
                    "text": self.text_of(file),
                    "label": label,
                    "author": f"{region}_{student}",
                    "prompt": topic,
                    "proficiency": None if level.startswith("XX") else level,
                }
            seen.add(id)
