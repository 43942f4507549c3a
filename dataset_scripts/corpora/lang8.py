"""Lang-8: learners' journals. Only the learner's own sentences are read, never the corrections."""

import json
import re
from collections.abc import Iterator
from typing import ClassVar

from nativelang.core.errors import InputError
from nativelang.dataset_scripts.builder import CorpusBuilder, Row
from nativelang.readers.streams import read_byte_lines

# The site has no "Chinese". "Traditional Chinese" is a script, while Cantonese is a language and stays.
_MERGED = {
    "Mandarin": "Chinese",
    "Traditional Chinese": "Chinese",
    "Portuguese(Brazil)": "Portuguese",
    "Portuguese(Portugal)": "Portuguese",
}
_SPELT = {"Azerbaijanian": "Azerbaijani", "Laotian": "Lao", "Malaysian": "Malay"}


class Lang8(CorpusBuilder):
    corpus = "lang8"
    layouts: ClassVar = {"raw": r"lang-8-[^/]*L1[^/]*\.dat(\.gz|\.zst)?"}
    variants = ("varieties",)
    expected = "lang-8-20111007-L1-v2.dat (not lang-8-en-1.0, whose entries.train does not give the L1)"
    takes_any_file = True

    def documents(self) -> Iterator[Row]:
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
