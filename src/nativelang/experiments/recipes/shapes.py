"""A matrix and a learning curve, written out as the rows and columns that they stand for."""

from collections.abc import Iterator
from typing import Any

from nativelang.core.errors import InputError
from nativelang.core.labels import normalise_label
from nativelang.experiments.recipes.yaml_values import listed, mapping, text, texts

Layer = dict[str, Any]

_WHOLE = "all"


def as_matrix(top: Layer) -> tuple[Layer, tuple[str, ...]]:
    """The recipe with a row that trains on each corpus and a column that tests on it, and its L1s."""
    matrix = mapping(top["matrix"], "matrix", ("corpora", "labels"))
    if "rows" in top or "columns" in top:
        raise InputError("A matrix makes its own rows and columns. Put its system under defaults.")
    corpora = matrix.get("corpora")
    if not isinstance(corpora, dict):
        corpora = {name: name for name in texts(corpora, "A corpus of the matrix")}
    labels = [part for one in texts(matrix.get("labels"), "labels") for part in one.split(",")]
    if len(corpora) < 2 or len(labels) < 2:
        raise InputError("A matrix needs two or more corpora, and two or more labels that they all have.")
    defaults: Layer = {"folds": 5} | mapping(top.get("defaults"), "defaults")
    # A corpus is the same texts whether it trains, tests or is cross-validated.
    defaults["data"] = {"split": "all"} | mapping(defaults.get("data"), "data")
    if "native" not in defaults["data"]:  # whose two labels are made after the L1s are chosen
        defaults["data"]["labels"] = labels
    rows = [
        {"name": name, "train": one, "against": top.get("against", name)} for name, one in corpora.items()
    ]
    columns = [{"name": name, "test": one} for name, one in corpora.items()]
    return top | {"defaults": defaults, "rows": rows, "columns": columns}, tuple(map(normalise_label, labels))


def in_matrix(row: Layer, column: Layer) -> Layer:
    """Only the diagonal is cross-validated."""
    return {"test": None} if row["train"] == column["test"] else {"folds": None}


def read_curve(value: Any) -> tuple[str | None, tuple[str, ...]]:
    """Its unit, and its sizes."""
    if not (curve := mapping(value, "curve", ("writers", "words"))):
        return None, ()
    (unit, sizes), *others = curve.items()
    if others or len(listed(sizes)) < 2:
        raise InputError(f"Give a curve one unit and several sizes, as in writers: [10, 30, {_WHOLE}].")
    return unit, tuple(text(size, "A size of the curve") for size in sizes)


def along_curve(row: Layer, unit: str, sizes: tuple[str, ...]) -> Iterator[Layer]:
    """The row at each size, tested against its rival at the same size."""
    if any(row["published"].values()):
        raise InputError("A curve cannot show published figures. Drop one of the two.")
    for size in sizes:
        names = {key: f"{row[key]}, {size} {unit}" for key in ("name", "against")}
        yield row | names | {f"train_{unit}": None if size == _WHOLE else size}
