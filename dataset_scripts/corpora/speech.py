"""Corpora of transcribed speech: Europarl and VOICE."""

from collections import defaultdict
from collections.abc import Iterator

from nativelang.core import InputError
from nativelang.dataset_scripts.builder import CorpusBuilder, Document, read_xml, text_without


class Europarl(CorpusBuilder):
    """Europarl-13: speeches in the European Parliament, labelled with their speaker's language."""

    def documents(self) -> Iterator[Document]:
        # The two are never mixed: one has the English of translators, and the other that of the speakers.
        usual = "translated" if len(self.files) > 1 else self.files[0].name.partition(".")[0]
        part = "own-english" if "own-english" in self.chosen else usual
        files = [file for file in self.files if file.name.startswith(part)]
        if len(files) != 1:
            raise InputError(
                f"{self.source} holds {len(files)} files named {part}.jsonl.gz. Name the one to read."
            )
        for record in self.records(files[0], text=("text",), label="label", author="author", id="id"):
            id, split = f"{part}/{record.document['id']}", record.cells.get("split")
            yield record.document | {"id": id, "split": split}


_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
# Speech in other languages would give the label away, and <supplied> is the transcriber's placeholder.
_NOT_WORDS = frozenset({"foreign", "supplied", "pause", "vocal", "incident", "gap"})


class Voice(CorpusBuilder):
    """VOICE: transcribed conversations. A document is all that one speaker says at one event."""

    def documents(self) -> Iterator[Document]:
        languages: dict[str, set[str]] = defaultdict(set)
        rows: list[Document] = []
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
