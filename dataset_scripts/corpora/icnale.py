"""ICNALE's Written Essays: two by each student, on the same two topics. File names give all but the text."""

import re
from collections.abc import Iterator
from typing import ClassVar

from nativelang.dataset_scripts.builder import CorpusBuilder, Row
from nativelang.readers.streams import read_text

# Merged files have no student's number, and edited essays have a suffix.
_NAME = r"WE?_(?P<region>[A-Z]{3})_(?P<topic>PTJ|SMK)0?_(?P<student>\d{3})_(?P<level>[A-Z][\dX]_\d)\.txt"
# Pakistan, the Philippines and Singapore have no one main L1.
_LANGUAGES = {
    "CHN": "Chinese", "ENS": "English", "HKG": "Cantonese", "IDN": "Indonesian",
    "JPN": "Japanese", "KOR": "Korean", "THA": "Thai", "TWN": "Chinese",
}  # fmt: skip


class Icnale(CorpusBuilder):
    corpus = "icnale"
    layouts: ClassVar = {"essays": _NAME}
    variants = ("regions",)
    expected = "WE_0_Unclassified_Unmerged/ with files such as WE_CHN_PTJ0_001_B1_1.txt"

    def documents(self) -> Iterator[Row]:
        seen = set()
        # The release has each essay in several folders, and the first in order is the plain one.
        for file in self.files:
            region, topic, student, level = re.findall(_NAME, file.name)[0]
            label = f"Region {region}" if "regions" in self.chosen else _LANGUAGES.get(region)
            if (id := f"{region}_{topic}_{student}") in seen:
                self.skipped["file(s) that hold an essay a second time"] += 1
            elif label is None:
                self.skipped[f"essay(s) from {region}, which does not tell one L1"] += 1
            else:
                yield {
                    "id": id,
                    "text": read_text(file),
                    "label": label,
                    "author": f"{region}_{student}",
                    "prompt": topic,
                    "proficiency": None if level.startswith("XX") else level,
                }
            seen.add(id)
