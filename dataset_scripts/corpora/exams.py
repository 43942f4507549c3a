"""Corpora of exam scripts and exam practice: FCE, TOEFL11, MERLIN and Write & Improve."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from nativelang.core import InputError
from nativelang.core.labels import LANGUAGES, normalise_label
from nativelang.dataset_scripts.builder import CorpusBuilder, Document, read_xml, text_without
from nativelang.dataset_scripts.locations import split_in, split_name
from nativelang.readers.streams import read_lines

Answers = list[tuple[str, str]]  # the question's number, and the text


class Fce(CorpusBuilder):
    """FCE: Cambridge exam scripts, as the original XML or as the BEA-2019 JSON."""

    def documents(self) -> Iterator[Document]:
        for file in self.files:
            for script, answers in _xml(file) if self.layout == "xml" else _bea(file):
                if "answers" not in self.chosen:
                    yield script | {"text": "\n".join(text for _, text in answers)}
                    continue
                for number, (question, text) in enumerate(answers, 1):
                    prompt = f"{script['prompt']}/{question}"
                    yield script | {"id": f"{script['id']}/{number}", "text": text, "prompt": prompt}


def _script(key: str, label: str | None, split: str | None = None) -> Document:
    # Both packagings know a script by a key such as TR7*0100*2000*01, which ends with its exam.
    return {"id": key, "author": key, "label": label, "prompt": key.partition("*")[2] or None, "split": split}


def _xml(file: Path) -> Iterator[tuple[Document, Answers]]:
    head = read_xml(file).find("head")
    if head is None:
        raise InputError(
            f"{file} has no <head>, so it is no FCE script. Remove it, or get the release again."
        )
    answers = [
        (
            answer.findtext("question_number", "").strip(),
            "\n".join(filter(None, (text_without(p, ["c"]) for p in answer.iter("p")))),
        )
        for answer in head.iterfind("text/*")
    ]
    script = _script(head.get("sortkey") or file.stem, head.findtext("candidate/personnel/language"))
    score = head.findtext("candidate/score", "").strip() or None
    yield script | {"prompt": file.parent.name, "proficiency": score}, answers


def _bea(file: Path) -> Iterator[tuple[Document, Answers]]:
    split = file.name.split(".")[1].replace("dev", "validation")
    scripts: dict[tuple[str, str | None], Answers] = defaultdict(list)
    marks = {}
    for number, line in enumerate(read_lines(file), 1):
        if line.strip():
            try:
                answer = json.loads(line)
                if not (isinstance(answer["text"], str) and isinstance(answer["l1"], str | None)):
                    raise TypeError
                scripts[str(answer["id"]), answer["l1"]].append((str(answer.get("q", "")), answer["text"]))
                marks[str(answer["id"])] = str(answer.get("script-s") or "") or None
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"{file}, line {number}: expected JSON with id, l1 and text. Get the release again."
                ) from None
    for (key, label), answers in scripts.items():
        yield _script(key, label, split) | {"proficiency": marks[key]}, answers


_ESSAY_FOLDERS = {"ldc": "responses", "2013": r"NLI_2013_\w+_Data", "2017": r"essays/(train|dev|test)"}


class Toefl11(CorpusBuilder):
    """TOEFL11, as the LDC released it, or as the shared tasks of 2013 and 2017 did."""

    def documents(self) -> Iterator[Document]:
        essays, listed = self._essays(), self._listed()
        has_splits = any(row.get("split") for row in listed.values())
        if missing := sorted(listed.keys() - essays.keys()):
            raise InputError(
                f"{self.source} lacks {len(missing):,} of its listed essays, such as {missing[0]}.txt. "
                "Unpack the release again."
            )
        for name, file in essays.items():
            row = listed.get(name, {})
            # In the shared tasks an essay's folder is its split. Their test essays may have no labels.
            split = row.get("split") if self.layout == "ldc" else split_in(file.parent.parent.name)
            if self.layout == "ldc" and (not row or (has_splits and not split)):
                self.skipped["essay(s) that the indexes do not list"] += 1
                continue
            yield row | {"id": name, "author": name, "text": self.text_of(file), "split": split}

    def _essays(self) -> dict[str, Path]:
        pattern = re.compile(f"/{_ESSAY_FOLDERS[self.layout]}/{self.corpus.companions}$")
        files = [file for file in self.files if pattern.search(file.as_posix())]
        # One form for all, or else the form would give the split away.
        everyone = {file.stem for file in files}
        forms = ["tokenized"] if "tokenized" in self.chosen else ["original", "tokenized"]
        found = [{file.stem: file for file in files if file.parent.name == form} for form in forms]
        return next((essays for essays in found if essays.keys() == everyone), max(found, key=len))

    def _listed(self) -> dict[str, Document]:
        listed: dict[str, Document] = {}
        for index in (file for file in self.files if file.suffix == ".csv"):
            for cells in csv.reader(read_lines(index, self.columns.encoding), skipinitialspace=True):
                name = cells[0].strip().removesuffix(".txt") if cells else ""
                if name.isdigit():
                    row = listed.setdefault(name, {})
                    row |= _fields(cells[1:])
                    row["split"] = split_in(index.name) or row.get("split")
        return listed


def _fields(cells: list[str]) -> Document:
    """Cells are known by their look, since a test index has the score where the others have the L1."""
    row: Document = {}
    for cell in map(str.strip, cells):
        if re.fullmatch(r"P\d", cell):
            row["prompt"] = cell  # in 2017 the essay's prompt follows the speech prompt
        elif cell.lower() in ("low", "medium", "high"):
            row["proficiency"] = cell.lower()
        elif normalise_label(cell) in LANGUAGES:
            row["label"] = cell
    return row


class Merlin(CorpusBuilder):
    """MERLIN: exam texts by learners of German, Italian and Czech. Each language is a corpus of its own."""

    def documents(self) -> Iterator[Document]:
        for file in self.files:
            top, marker, text = self.text_of(file).partition("Learner text:")
            if not marker:
                raise InputError(f"{file} has no line 'Learner text:'. Give MERLIN's meta_ltext folder.")
            pairs = (line.partition(":") for line in top.split("\n"))
            header = {name.rstrip(" "): value.strip(" ") for name, colon, value in pairs if colon}
            label = normalise_label(header.get("Mother tongue", ""))
            if label not in LANGUAGES:
                self.skipped["text(s) whose L1 is not reported, 'other' or not one language"] += 1
                continue
            yield {
                "id": file.stem,
                "text": text.strip(),
                "label": label,
                "author": header.get("Author ID", file.stem),
                "prompt": header.get("Task", "").rpartition("ID:")[2].strip() or None,
                "proficiency": header.get("Overall CEFR rating"),
            }


_MISSING = ("", "NA")


class WriteAndImprove(CorpusBuilder):
    """Write & Improve 2024: practice essays, each in the versions that its writer submitted."""

    def documents(self) -> Iterator[Document]:
        table = self.records(
            self.only_file(),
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
        records = list(table)
        # The splits are by writer, and some rows give none.
        given = ((record.document["author"], split_name(record.cells.get("split", ""))) for record in records)
        splits = {author: split for author, split in given if split}
        for record in records:
            row, cells = record.document, record.cells
            if (flag := cells.get(f"is_{version}_version")) is None:
                raise InputError(f"{self.source} has no column is_{version}_version. Give the whole corpus.")
            if flag.strip().upper() != "TRUE":
                self.skipped[f"version(s) of an essay that are not its {version}"] += 1
            else:
                unknown = {field: None for field in ("label", "proficiency") if row[field] in _MISSING}
                yield row | unknown | {"split": splits.get(row["author"], "NA")}
