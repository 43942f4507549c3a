"""italki: notebook entries, with their labels in CSV files beside them."""

import csv
from collections import Counter
from collections.abc import Iterator
from typing import ClassVar

from nativelang.core.errors import InputError
from nativelang.dataset_scripts.builder import CorpusBuilder, Row
from nativelang.dataset_scripts.locations import split_name
from nativelang.dataset_scripts.protocols.named import SIDES
from nativelang.readers.streams import read_lines, read_text


class Italki(CorpusBuilder):
    corpus = "italki"
    layouts: ClassVar = {"texts": r"labels(\.train|\.dev|\.test)?\.csv"}
    companions = r"[^/]+\.txt"
    expected = "<document_id>.txt files with labels.train.csv or labels.csv"

    def documents(self) -> Iterator[Row]:
        texts = {file.stem: file for file in self.files if file.suffix == ".txt"}
        lists = {split_name(file.name.split(".")[1]): file for file in self.files if file.suffix == ".csv"}
        seen: Counter[str] = Counter()
        splits: list[str | None] = [name for name in SIDES if name in lists]
        for split in splits or [None]:
            reader = csv.DictReader(read_lines(lists[split]), skipinitialspace=True, restval="")
            if not {"document_id", "author_id", "L1"} <= set(reader.fieldnames or ()):
                raise InputError(
                    f"{lists[split]} is not italki's. Expected the header document_id,author_id,L1."
                )
            for entry in reader:
                name = entry["document_id"].strip()
                if name not in texts:
                    self.skipped["listed document(s) with no .txt file"] += 1
                    continue
                seen[name] += 1  # the published lists put many documents in two splits
                yield {
                    "id": name if seen[name] == 1 else f"{name}#{seen[name]}",
                    "text": read_text(texts[name]),
                    "label": entry["L1"],
                    "author": entry["author_id"].strip(),
                    "proficiency": entry.get("english_proficiency", "").strip() or None,
                    "split": split,
                }
