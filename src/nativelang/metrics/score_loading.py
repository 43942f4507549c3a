"""Scores as users name them: a score file, a results folder, several files, or a table made elsewhere."""

import glob
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nativelang.core import InputError, log
from nativelang.core.labels import LANGUAGES, normalise_label, tidy
from nativelang.methods.pieces import ScoreKind
from nativelang.metrics.score_files import ROW_SCHEMA, ScoreTable, is_score_file, join_tables, read_scores
from nativelang.readers.columns import Columns, Row, Table, header_key
from nativelang.readers.memory import is_table, memory_table, table_name
from nativelang.readers.records import open_table
from nativelang.splits.authors import number_groups, split_authors

SCORES = "scores.parquet"
PREDICTION = "prediction"  # the one more column in the rows of a table of plain labels, which has no scores

_FIELDS = {
    "id": ("id", "textid", "essayid", "docid", "documentid"),
    "label": ("l1", "truelabel", "gold", "truth", "label"),
    "author": ("author", "authorid", "writer"),
    "corpus": ("corpus",),
    "fold": ("fold",),
    "words": ("words",),
}
_PREDICTIONS = ("prediction", "predicted", "predictedlabel", "predictedl1", "pred", "answer", "label1")
_PREFIX = re.compile(r"(score|logit|probabilities|probability|prob|p|loss)[_. ]", re.IGNORECASE)
_LEAST_PROBABILITY = 1e-12
_OWN_COLUMNS = ("pieces", "pieces_correct")
_SAME_FOLDS = "Make all the scores on the same folds, with cv --folds-file."


def score_paths(source: str | os.PathLike) -> list[Path]:
    """The file or folder of this name, or else those that match it as a pattern."""
    path = Path(source).expanduser()
    paths = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
    if not paths:
        raise InputError(f"{source} does not exist. Check the path.")
    return paths


def load_scores(source: Any, answers: bool = False) -> ScoreTable:
    """`source` is a table in memory, or a path. A pattern such as "fold-*.parquet" joins its files.

    With `answers`, only each row's best L1 matters. Plain labels then serve too, and so do blank rows.
    """
    if is_table(source):
        tables = [_checked(_foreign(memory_table(source), table_name(source), answers), table_name(source))]
    elif isinstance(source, str | os.PathLike):
        tables = [_load_one(path, answers) for path in score_paths(source)]
    else:
        raise InputError(f"A {type(source).__name__} holds no scores. Give a result, a path or a table.")
    if len({(table.kind, table.origin, table.folds_digest) for table in tables}) > 1:
        raise InputError(f"The files of {source} differ in their kind of score or folds. Narrow the pattern.")
    return join_tables([table.in_order(sorted(table.labels)) for table in tables])


def _load_one(path: Path, answers: bool) -> ScoreTable:
    if path.is_dir():
        if not (path / SCORES).is_file():
            raise InputError(f"{path} has no {SCORES}. Give a folder that cv, evaluate or stack wrote.")
        path = path / SCORES
    if is_score_file(path):
        return _checked(read_scores(path), str(path))
    with open_table(path, Columns()) as table:
        return _checked(_foreign(table, str(path), answers), str(path))


def _checked(table: ScoreTable, source: str) -> ScoreTable:
    if not len(table):
        raise InputError(f"{source} has no rows. Check that it was saved whole.")
    if not (finite := np.isfinite(table.scores).all(axis=1)).all():
        raise InputError(
            f"{source} has no finite scores for id {table.column('id')[finite.argmin()]!r}. Score it again."
        )
    return table


def _field_columns(header: list[str], source: str) -> dict[str, str]:
    names = {header_key(name): name for name in header}
    if "status" in names:  # the output of predict, whose label is an answer and not the truth
        names.pop("label", None)
    found = {field: [names[key] for key in keys if key in names] for field, keys in _FIELDS.items()}
    if not found["id"]:
        raise InputError(f"{source} is not a score file: it has no id column. Give ids, and a column per L1.")
    return {field: columns[0] for field, columns in found.items() if columns}


def _score_columns(names: list[str], truth: set[str | None]) -> dict[str, str]:
    """The column of each L1: those with a prefix such as score_, or else those named for a language."""
    prefixed = [name for name in names if _PREFIX.match(name)]
    named = [name for name in names if (label := normalise_label(name)) in LANGUAGES or label in truth]
    chosen = next((found for found in (prefixed, named) if len(found) > 1), [])
    columns = {
        normalise_label(_PREFIX.sub("", name, 1) if chosen is prefixed else name): name for name in chosen
    }
    return columns if len(columns) == len(chosen) else {}


def _number(row: Row, name: str, source: str) -> float:
    cell = row.cells.get(name, "")
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{source}, {row.place}: {name} is {cell[:40]!r}. Give a finite number.")
    return number


def _whole_number(row: Row, name: str, source: str) -> int:
    number = _number(row, name, source)
    if not (number.is_integer() and 0 <= number < 2**31):
        raise InputError(f"{source}, {row.place}: {name} is {number:g}. Give a whole number of 0 or more.")
    return int(number)


def _scores(rows: list[Row], names: list[str], source: str, answers: bool) -> tuple[np.ndarray, ScoreKind]:
    scores = np.zeros((len(rows), len(names)))
    for number, row in enumerate(rows):
        if not answers or any(row.cells.get(name, "").strip() for name in names):
            scores[number] = [_number(row, name, source) for name in names]
    losses = {name.lower().startswith("loss") for name in names}
    if len(losses) > 1:
        raise InputError(f"{source} mixes losses with other scores. Keep one kind of column, for every L1.")
    if True in losses:
        return scores, "loss"
    if (scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=0.05):
        return np.log(np.maximum(scores, _LEAST_PROBABILITY)), "log-probability"
    return scores, "logit"


def _foreign(table: Table, source: str, answers: bool) -> ScoreTable:
    fields, rows = _field_columns(table.header, source), list(table.rows)
    for row in rows:
        if problem := row.problem or (not tidy(row.cells.get(fields["id"], "")) and "the id is blank"):
            raise InputError(f"{source}, {row.place}: {problem}. Mend that row.")
    cells: dict[str, list] = {name: [None] * len(rows) for name in ROW_SCHEMA.names}
    for field, name in fields.items():
        cells[field] = [tidy(row.cells.get(name, "")) or None for row in rows]
        if field in ("words", "fold") and any(cells[field]):
            cells[field] = [_whole_number(row, name, source) for row in rows]
    cells["label"] = [label and normalise_label(label) for label in cells["label"]]
    others = [name for name in table.header if name not in fields.values()]
    described, columns = pa.table(cells, schema=ROW_SCHEMA), _score_columns(others, set(cells["label"]))
    if not columns or "label_1" in others:  # predict --top numbers its columns by rank
        columns = {}
        plain = next((name for key in _PREDICTIONS for name in others if header_key(name) == key), None)
        if not (answers and plain):
            raise InputError(
                f"{source} does not have one column of scores per L1. Name each as German or score_German"
                f"{', or give plain labels in a column named prediction' if answers else ''}."
            )
        given = [normalise_label(row.cells.get(plain, "")) for row in rows]
        described = described.append_column(PREDICTION, pa.array(given, pa.string()))
    scores, kind = _scores(rows, [*columns.values()], source, answers)
    found = ScoreTable(described, list(columns), scores, kind, "unchecked", details={"made_elsewhere": True})
    return found if None in cells["fold"] else replace(found, origin="out-of-fold")


def _with_scores(tables: Sequence[ScoreTable]) -> Iterator[ScoreTable]:
    """Plain labels score 1 for the L1 that they name, if it is one of the others' L1s or else a true one."""
    truth = {label for table in tables for label in table.column("label") if label}
    labels = next((table.labels for table in tables if table.labels), sorted(truth))
    for table in tables:
        if not table.labels:
            given = Counter(table.column(PREDICTION))
            named = {answer: [answer.casefold() == label.casefold() for label in labels] for answer in given}
            scores = np.array([named[answer] for answer in table.column(PREDICTION)], float)
            outside = [answer for answer, _ in given.most_common() if answer and not any(named[answer])]
            table = replace(table, labels=labels, scores=scores).with_details(other_answers=outside)
        yield table


def match_scores(tables: Sequence[ScoreTable], names: Sequence[str]) -> list[ScoreTable]:
    """The tables in the first one's order of rows and L1s, each knowing what any knows of a document."""
    tables = [*_with_scores(tables)]
    repeated = any(len(set(table.column("id"))) < len(table) for table in tables)
    places = [_places(table, name, repeated) for table, name in zip(tables, names, strict=True)]
    matched = []
    for table, name, place in zip(tables, names, places, strict=True):
        check_same("L1", set(tables[0].labels), set(table.labels), names[0], name)
        _check_no_fold_missing(tables[0], table, names[0], name)
        _check_no_fold_missing(table, tables[0], name, names[0])
        check_same("id", set(places[0]), set(place), names[0], name)
        rows = np.array([place[key] for key in places[0]])
        matched.append(table.in_order(tables[0].labels).select(rows))
    shared = {name: _known(matched, name) for name in ROW_SCHEMA.names if name not in _OWN_COLUMNS}
    for table, name in zip(matched, names, strict=True):
        _check_labels(table, name, shared["label"])
    _check_folds(matched, names)
    if None in shared["label"]:
        id = shared["id"][shared["label"].index(None)]
        raise InputError(f"None of {', '.join(names)} has the true L1 of id {id!r}. Add a label column.")
    if split := split_authors(shared["author"], shared["fold"]):
        raise InputError(f"The folds of {', '.join(names)} split author {split[0]!r}. {_SAME_FOLDS}")
    digest = next((table.folds_digest for table in matched if table.folds_digest), None)
    return [replace(table.with_columns(**shared), folds_digest=digest) for table in matched]


def _places(table: ScoreTable, name: str, with_corpus: bool) -> dict[str, int]:
    """Each document's row. An id is unique only within its corpus, which then joins the key."""
    keys = table.column("id")
    if with_corpus:
        rows = zip(table.column("corpus"), keys, strict=True)
        keys = [f"{corpus}:{id}" if corpus else id for corpus, id in rows]
    if twice := [key for key, count in Counter(keys).items() if count > 1]:
        raise InputError(f"{name} has id {twice[0]!r} more than once. Give each document one row.")
    return {key: row for row, key in enumerate(keys)}


def check_same(what: str, first: set[str], second: set[str], first_name: str, second_name: str) -> None:
    sides = (first - second, first_name, second_name), (second - first, second_name, first_name)
    for extra, has, lacks in sides:
        if extra:
            raise InputError(
                f"{lacks} lacks {len(extra):,} {what}(s) of {has}, such as {min(extra)!r}. "
                f"Make both from the same data, with the same {what}s."
            )


def _check_no_fold_missing(whole: ScoreTable, part: ScoreTable, whole_name: str, part_name: str) -> None:
    ids, folds = set(part.column("id")), whole.column("fold")
    met = {fold for id, fold in zip(whole.column("id"), folds, strict=True) if id in ids}
    if met and (missing := sorted(set(folds) - met - {None})):
        raise InputError(
            f"{part_name} lacks fold {', '.join(map(str, missing))} of {whole_name}. "
            "Give the same folds of each, as in a quoted pattern with a file for every fold."
        )


def _known(tables: Sequence[ScoreTable], name: str) -> list:
    by_row = zip(*(table.column(name) for table in tables), strict=True)
    return [next((cell for cell in cells if cell is not None), None) for cells in by_row]


def _check_labels(table: ScoreTable, name: str, agreed: list[str]) -> None:
    for id, label, other in zip(table.column("id"), table.column("label"), agreed, strict=True):
        if label not in (None, other):
            raise InputError(
                f"The true L1 of id {id!r} is {label} in {name}, but {other} in an earlier file. "
                "Check that both describe the same documents, and that the label column is the truth."
            )


def _check_folds(tables: Sequence[ScoreTable], names: Sequence[str]) -> None:
    folded = [number for number, table in enumerate(tables) if not table.rows["fold"].null_count]
    if not folded:
        return
    first, first_name = tables[folded[0]], names[folded[0]]
    for number, (table, name) in enumerate(zip(tables, names, strict=True)):
        if number in folded:
            # Folds are the same if they part the documents alike, whatever their numbers.
            differ = number_groups(first.column("fold")) != number_groups(table.column("fold"))
            if differ.any() or len({first.folds_digest, table.folds_digest} - {None}) > 1:
                raise InputError(f"{first_name} and {name} were made on different folds. {_SAME_FOLDS}")
        elif table.details.get("made_elsewhere"):
            log.warning("%s has no fold column, so it is trusted never to have seen its test authors.", name)
