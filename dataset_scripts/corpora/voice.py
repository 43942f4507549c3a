"""VOICE: transcribed conversations. A document is all that one speaker says at one event."""

from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar

from nativelang.dataset_scripts.builder import CorpusBuilder, Row, read_xml, text_without

_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
# Speech in other languages would give the label away, and <supplied> is the transcriber's placeholder.
_NOT_WORDS = frozenset({"foreign", "supplied", "pause", "vocal", "incident", "gap"})


class Voice(CorpusBuilder):
    corpus = "voice"
    layouts: ClassVar = {"tei": r"[A-Z]{2}[a-z]{3}\d+\.xml"}
    expected = "VOICE2.0XML/XML/ with files such as EDcon4.xml"

    def documents(self) -> Iterator[Row]:
        languages: dict[str, set[str]] = defaultdict(set)
        rows: list[Row] = []
        for file in self.files:
            root = read_xml(file)
            speakers = {}
            for person in root.iter("person"):
                local = person.get(_XML_ID, "")
                speakers[f"#{local}"] = speaker = person.get("sameAs", local).lstrip("#")
                known = person.iterfind(".//langKnown[@level='L1']")
                languages[speaker].update(language.get("tag", "und").split("-")[0] for language in known)
            turns = defaultdict(list)
            for turn in root.iter("u"):
                if turn.get("who") not in speakers:
                    self.skipped["turn(s) of groups and unidentified speakers"] += 1
                elif words := text_without(turn, _NOT_WORDS, " "):
                    turns[speakers[turn.attrib["who"]]].append(words)
            event = file.stem
            for speaker, said in turns.items():
                key, text = f"{event}/{speaker}", "\n".join(said)
                rows.append(
                    {"id": key, "text": text, "author": speaker, "prompt": event, "domain": event[:2]}
                )
        for row in rows:
            tags = languages[row["author"] or ""]
            if len(tags) == 1 and "und" not in tags:
                yield row | {"label": min(tags)}
            else:
                self.skipped["text(s) of speakers with several L1s or none known"] += 1
