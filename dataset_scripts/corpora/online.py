"""Corpora of online writing: Lang-8, italki and Twitter11. Reddit has a file of its own."""

import csv
import html
import json
import re
from collections.abc import Iterator

from nativelang.core import InputError
from nativelang.core.labels import find_country
from nativelang.dataset_scripts.builder import CorpusBuilder, Document
from nativelang.dataset_scripts.locations import split_name
from nativelang.readers.streams import read_byte_lines, read_lines
from nativelang.splits.protocols import SIDES
from nativelang.text.cleaning import clean

# The site has no "Chinese". "Traditional Chinese" is a script, while Cantonese is a language and stays.
_MERGED = {
    "Mandarin": "Chinese",
    "Traditional Chinese": "Chinese",
    "Portuguese(Brazil)": "Portuguese",
    "Portuguese(Portugal)": "Portuguese",
}
_SPELT = {"Azerbaijanian": "Azerbaijani", "Laotian": "Lao", "Malaysian": "Malay"}


class Lang8(CorpusBuilder):
    """Lang-8: learners' journals. Only the learner's own sentences are read, never the corrections."""

    def documents(self) -> Iterator[Document]:
        names = _SPELT if "varieties" in self.chosen else _SPELT | _MERGED
        seen = set()
        for file in self.files:
            if file.name.startswith("entries."):
                raise InputError(
                    f"{file} is from lang-8-en-1.0, which does not give the L1. Ask NAIST for the raw corpus."
                )
            # Read as bytes, because journals hold raw carriage returns and other controls.
            for line in filter(bytes.strip, read_byte_lines(file)):
                try:
                    fields = json.loads(line.decode("utf-8", "replace"), strict=False)
                    journal, user, learning, label, sentences, *_ = fields
                    text, label = "\n".join(sentences), label.strip()
                except (ValueError, TypeError, AttributeError, RecursionError):
                    self.skipped["line(s) that could not be read"] += 1
                    continue
                if "English" not in re.findall(r"\w+", str(learning)):
                    self.skipped["journal(s) by learners of other languages"] += 1
                elif label in ("", "Unknown", "Other language", "Slavic"):
                    self.skipped["journal(s) with no known L1"] += 1
                elif str(journal) in seen:
                    self.skipped["journal(s) whose id came before"] += 1
                else:
                    seen.add(str(journal))
                    label = names.get(label, label)
                    yield {"id": str(journal), "text": text, "label": label, "author": str(user)}


class Italki(CorpusBuilder):
    """italki: notebook entries, with their labels in CSV files beside them."""

    def documents(self) -> Iterator[Document]:
        texts = {file.stem: file for file in self.files if file.suffix == ".txt"}
        lists = {split_name(file.name.split(".")[1]): file for file in self.files if file.suffix == ".csv"}
        splits: list[str | None] = [name for name in SIDES if name in lists]
        for split in splits or [None]:
            reader = csv.DictReader(
                read_lines(lists[split], self.columns.encoding), skipinitialspace=True, restval=""
            )
            if not {"document_id", "author_id", "L1"} <= set(reader.fieldnames or ()):
                raise InputError(
                    f"{lists[split]} is not italki's. Expected the header document_id,author_id,L1."
                )
            for entry in reader:
                name = entry["document_id"].strip()
                if name not in texts:
                    self.skipped["listed document(s) with no .txt file"] += 1
                    continue
                yield {
                    "id": name,  # the published lists put many documents in two splits
                    "text": self.text_of(texts[name]),
                    "label": entry["L1"],
                    "author": entry["author_id"].strip(),
                    "proficiency": entry.get("english_proficiency", "").strip() or None,
                    "split": split,
                }


class Twitter11(CorpusBuilder):
    """Twitter11 has no public layout, so any table of tweets with an L1 or a country will do."""

    def usual_join(self, protocol: str | None) -> tuple[str, int] | None:
        return None if "posts" in self.chosen else ("author", 1)

    def documents(self) -> Iterator[Document]:
        for file in self.files:
            for record in self.records(file):
                row = record.document
                tweet = html.unescape(row["text"] or "").lstrip()
                if tweet.startswith("RT @"):
                    self.skipped["retweet(s), which are someone else's words"] += 1
                    continue
                country = find_country(row["label"] or "")
                label = country.language if country else row["label"]
                yield row | {"text": clean(tweet, "social"), "label": label}
