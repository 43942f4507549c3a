"""Line up several systems' scores by id and L1 name. Whatever does not match is an error."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from nativelang.core.author_splits import number_groups, split_authors
from nativelang.core.display.progress import log
from nativelang.core.errors import InputError
from nativelang.core.scores.loading import PREDICTION, by_label
from nativelang.core.scores.table import ROW_SCHEMA, ScoreTable

_OWN_COLUMNS = ("pieces", "pieces_correct")
_SAME_FOLDS = "Make all the scores on the same folds, with cv --folds-file."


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
        _check_same("L1", set(tables[0].labels), set(table.labels), names[0], name)
        _check_same("id", set(places[0]), set(place), names[0], name)
        rows = np.array([place[key] for key in places[0]])
        matched.append(by_label(table, tables[0].labels).select(rows))
    _check_labels(matched, names)
    _check_folds(matched, names)
    shared = {name: _known(matched, name) for name in ROW_SCHEMA.names if name not in _OWN_COLUMNS}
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


def _check_same(what: str, first: set[str], second: set[str], first_name: str, second_name: str) -> None:
    sides = (first - second, first_name, second_name), (second - first, second_name, first_name)
    for extra, has, lacks in sides:
        if extra:
            raise InputError(
                f"{lacks} lacks {len(extra):,} {what}(s) of {has}, such as {min(extra)!r}. "
                f"Make both from the same data, with the same {what}s."
            )


def _known(tables: Sequence[ScoreTable], name: str) -> list:
    by_row = zip(*(table.column(name) for table in tables), strict=True)
    return [next((cell for cell in cells if cell is not None), None) for cells in by_row]


def _check_labels(tables: Sequence[ScoreTable], names: Sequence[str]) -> None:
    agreed = _known(tables, "label")
    for table, name in zip(tables, names, strict=True):
        for id, label, other in zip(table.column("id"), table.column("label"), agreed, strict=True):
            if label is not None and label != other:
                raise InputError(
                    f"The true L1 of id {id!r} is {label} in {name}, but {other} in an earlier file. "
                    "Check that both describe the same documents, and that the label column is the truth."
                )


def _check_folds(tables: Sequence[ScoreTable], names: Sequence[str]) -> None:
    folded = [
        (table, name) for table, name in zip(tables, names, strict=True) if not table.rows["fold"].null_count
    ]
    for table, name in folded[1:]:
        first, first_name = folded[0]
        # Folds are the same if they part the documents alike, whatever their numbers.
        differ = number_groups(first.column("fold")) != number_groups(table.column("fold"))
        if differ.any() or len({first.folds_digest, table.folds_digest} - {None}) > 1:
            raise InputError(f"{first_name} and {name} were made on different folds. {_SAME_FOLDS}")
    for table, name in zip(tables, names, strict=True):
        if folded and table.rows["fold"].null_count and table.details.get("made_elsewhere"):
            log.warning(
                "%s has no fold column, so it is trusted never to have seen the authors it scores.", name
            )
