"""Texts with their marked errors, from FCE or from M2 files and a table of their writers."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from nativelang.analysis import say
from nativelang.analysis.context import with_all_columns
from nativelang.core import Documents, InputError
from nativelang.dataset_scripts.builder import CorpusBuilder, read_xml, text_without
from nativelang.dataset_scripts.load import load_documents
from nativelang.dataset_scripts.locations import InMemory, locate
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare.pipeline import builder_for
from nativelang.readers.folders import walk
from nativelang.readers.records import TABLE_SUFFIXES, open_table
from nativelang.readers.streams import plain_suffix, read_lines
from nativelang.storage.cache import caching_texts

_M2_EDIT = re.compile(r"A (-?\d{1,9}) (-?\d{1,9})\|\|\|(?>(.+?)\|\|\|)(?>(.*?)\|\|\|).*\|\|\|\s*(\d+)")
_SPLIT_OFF = re.compile(r" (?=[^\w\s]+(?: |$)|n't\b|'\w)")  # so that words are counted as in any other text


class Edit(NamedTuple):
    code: str
    passage: str  # as the learner wrote it
    start: int
    end: int
    right: str | None  # None if the error was marked and not corrected
    covered: bool = False  # whether it lies within another edit, whose correction includes its own

    @property
    def wrong(self) -> str:
        return self.passage[self.start : self.end].rstrip()


Sentence = tuple[str, list[Edit]]


class Annotated(NamedTuple):
    documents: Documents
    edits: dict[str, list[Edit]]  # by the document's id
    by_sentence: bool = False


def _inline_edits(paragraph: Element) -> list[Edit]:
    """FCE marks <NS type="RT"><i>written</i><c>corrected</c></NS>, and one error may hold others."""
    spans = []

    def read(element: Element, passage: str, covered: bool) -> str:
        start, right = len(passage), None
        if code := element.tag == "NS" and element.get("type"):
            correction, removal = element.find("c"), "" if code.startswith("U") else None
            right = removal if correction is None else text_without(correction, ["i"])
        passage += element.text or ""
        for child in element:
            passage = passage if child.tag == "c" else read(child, passage, covered or right is not None)
            passage += child.tail or ""
        if code:
            spans.append((code, start, len(passage), right, covered))
        return passage

    passage = read(paragraph, "", False)
    return [Edit(code, passage, start, end, right, covered) for code, start, end, right, covered in spans]


def _xml_answers(file: Path) -> Iterator[tuple[str, list[Edit]]]:
    for head in read_xml(file).iterfind("head"):
        for answer in head.iterfind("text/*"):
            edits = [edit for paragraph in answer.iter("p") for edit in _inline_edits(paragraph)]
            yield head.get("sortkey") or file.stem, edits


def _bea_answers(file: Path) -> Iterator[tuple[str, list[Edit]]]:
    for number, line in enumerate(filter(str.strip, read_lines(file)), 1):
        try:
            answer = json.loads(line)
            text, marked = answer["text"], [edit for _, edits in answer["edits"][:1] for edit in edits]
            edits = [Edit(code, text, start, end, right) for start, end, right, code in marked]
            yield str(answer["id"]), edits
        except (KeyError, TypeError, ValueError, RecursionError):
            raise InputError(f"{file}: answer {number} has no coded edits. Get the release again.") from None


@caching_texts()
def _read_fce(source: str, options: DataOptions) -> Annotated:
    documents = load_documents([source], options, "cv")
    builder = builder_for(source, options, labelled=True, strict=True, mixed=False)
    assert isinstance(builder, CorpusBuilder)
    edits: dict[str, list[Edit]] = defaultdict(list)
    answers: Counter[str] = Counter()
    for file in builder.files:
        for script, marked in _xml_answers(file) if builder.layout == "xml" else _bea_answers(file):
            answers[script] += 1
            # A document is a script or, with --data-config answers, one of its answers.
            edits[script] += marked
            edits[f"{script}/{answers[script]}"] = marked
    return Annotated(documents, edits)


def read_m2(file: Path) -> list[Sentence]:
    """Each sentence with the edits of its first annotator."""
    sentences: list[Sentence] = []
    starts, annotator = [0], None
    for number, line in enumerate(map(str.strip, read_lines(file)), 1):
        if line.partition(" ")[0] == "S":
            tokens, annotator = line.split()[1:], None
            starts = [0, *accumulate(len(token) + 1 for token in tokens)]
            sentences.append((" ".join(tokens), []))
        elif sentences and (edit := _M2_EDIT.fullmatch(line)):
            first, last, code, right = int(edit[1]), int(edit[2]), edit[3], edit[4].split("||")[0]
            annotator = annotator or edit[5]
            if edit[5] != annotator or code == "noop":
                continue
            if not 0 <= first <= last < len(starts):
                raise InputError(f"{file}, line {number}: the edit lies outside its sentence. Mend its span.")
            passage, edits = sentences[-1]
            right = None if code in ("UNK", "Um") else right.replace("-NONE-", "")
            edits.append(Edit(code, passage, starts[first], starts[last], right))
        elif line:
            raise InputError(say("not_m2", file=file, number=number))
    return sentences


def _sentences_by_row(
    files: Sequence[Path], rows: Sequence[dict[str, str]], table: Path
) -> list[list[Sentence]]:
    """Each row's sentences: those of the file that it names, or else the next ones in order."""
    by_name = {name: file for file in files for name in (file.name, file.stem)}
    for header in rows[0]:
        named = [by_name.get(row.get(header, "").strip()) for row in rows]
        if None not in named and len(set(named)) == len(rows) == len(files):
            return [read_m2(file) for file in named if file]
    counts = [row.get("sentences", "1").strip() for row in rows]
    sentences = [sentence for file in files for sentence in read_m2(file)]
    if not all(map(str.isdecimal, counts)) or sum(map(int, counts)) != len(sentences):
        cells = {cell.strip() for row in rows for cell in row.values()}
        names = [file.name for file in files if not {file.name, file.stem} & cells]
        unnamed = f", and none names {names[0]}" if names and len(files) > 1 else ""
        sizes = {"rows": len(rows), "files": len(files), "sentences": len(sentences)}
        raise InputError(say("table_misfits", table=table, unnamed=unnamed, **sizes))
    rest = iter(sentences)
    return [list(islice(rest, int(count))) for count in counts]


def _read_m2_files(files: Sequence[Path], table: Path, options: DataOptions) -> Annotated:
    with open_table(table, options.columns) as opened:
        rows = list(opened.rows)
    for row in rows:
        if row.problem:
            raise InputError(f"{table}, {row.place}: {row.problem}.")
    if not rows:
        raise InputError(f"{table} has no rows. Give it a header, and the L1s below it.")
    shares, texts, edits = _sentences_by_row(files, [row.cells for row in rows], table), [], {}
    for row, sentences in zip(rows, shares, strict=True):
        id, text = f"{table.name}, {row.place}", " ".join(passage for passage, _ in sentences)
        texts.append(row.cells | {"M2 id": id, "M2 text": _SPLIT_OFF.sub("", text)})
        edits[id] = [edit for _, marked in sentences for edit in marked]
    options = replace(options, text_column=("M2 text",), id_column="M2 id", sheet=None)
    source: Any = InMemory(str(table), {None: texts}, table.name)
    documents = load_documents(source, options, "cv")
    return Annotated(documents, edits, by_sentence=all(len(sentences) == 1 for sentences in shares))


def read_annotated(data: Sequence[str], options: DataOptions) -> Annotated:
    for name in ("first_words", "join_words", "chunk_sentences", "join_authors"):
        if getattr(options, name):
            raise InputError(say("cut_texts", flag=name.replace("_", "-")))
    # The errors were marked in the whole text.
    options = with_all_columns(replace(options, keep_all_words=True, split=options.split or "all"))
    places = [locate(source) for source in data]
    if [place.corpus and place.corpus.name for place in places] == ["fce"]:
        return _read_fce(data[0], options)
    paths = [place.path for place in places if place.path and not place.corpus]
    files = [file for path in paths for file in (walk(path) if path.is_dir() else [path])]
    annotated = list(dict.fromkeys(file for file in files if plain_suffix(file) == ".m2"))
    if not annotated or len(paths) < len(places):
        raise InputError(say("not_annotated", data=", ".join(data)))
    tables = [file for file in files if plain_suffix(file) in TABLE_SUFFIXES]
    tables = [table for table in tables if table in paths] or tables
    if len(tables) != 1:
        raise InputError(say("not_one_table", count=len(tables)))
    return _read_m2_files(annotated, tables[0], options)
