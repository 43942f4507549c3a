"""FCE: Cambridge exam scripts, as the original XML or as the BEA-2019 JSON."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from nativelang.core.errors import InputError
from nativelang.dataset_scripts.builder import CorpusBuilder, Row, read_xml, text_without
from nativelang.readers.streams import read_lines

Answers = list[tuple[str, str]]  # the question's number, and the text


class Fce(CorpusBuilder):
    corpus = "fce"
    layouts: ClassVar = {
        "xml": r"(?<!outliers/)\d{4}_\d{4}_\d+/doc\d+\.xml",
        "bea": r"fce\.(train|dev|test)\.json",
    }
    variants = ("answers",)
    expected = "dataset/<exam>_<year>_<month>/doc<N>.xml, or json/fce.train.json"

    def documents(self) -> Iterator[Row]:
        for file in self.files:
            for script, answers in _xml(file) if self.layout == "xml" else _bea(file):
                if "answers" not in self.chosen:
                    yield script | {"text": "\n".join(text for _, text in answers)}
                    continue
                for number, (question, text) in enumerate(answers, 1):
                    prompt = f"{script['prompt']}/{question}"
                    yield script | {"id": f"{script['id']}/{number}", "text": text, "prompt": prompt}


def _script(key: str, label: str | None, split: str | None = None) -> Row:
    # Both packagings know a script by a key such as TR7*0100*2000*01, which ends with its exam.
    return {"id": key, "author": key, "label": label, "prompt": key.partition("*")[2] or None, "split": split}


def _xml(file: Path) -> Iterator[tuple[Row, Answers]]:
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


def _bea(file: Path) -> Iterator[tuple[Row, Answers]]:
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
