"""A recipe: rows and columns, expanded into the cells of a table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import islice, product
from pathlib import Path
from typing import Any, TypeVar

from nativelang.core.errors import InputError, suggest
from nativelang.core.labels import normalise_label
from nativelang.core.version import check_format
from nativelang.metrics.breakdowns import TOP_K
from nativelang.recipes.settings import KEYS, Data, System, build, known_leaks, merge
from nativelang.recipes.yaml_values import (
    is_none,
    listed,
    located,
    mapping,
    read_yaml,
    text,
    texts,
)
from nativelang.storage.migrations import migrate_cell, migrate_recipe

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


T = TypeVar("T")

FORMAT_VERSION = 3
METRICS = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "roc_auc": "ROC area",
    **{f"top_{k}": f"Top-{k} accuracy" for k in TOP_K},
    "family_accuracy": "Family accuracy",
    "piece_accuracy": "Accuracy per piece",
    "confidence": "Mean confidence",
}
PUBLISHED, LEAK_FREE, BOTH = "published", "leak-free", "both"

_MOST_CELLS = 5000
_TABLE_KEYS = ("title", "source", "notes", "metrics", "against")
_TOP_KEYS = ("format_version", *_TABLE_KEYS, "defaults", "columns", "rows", "matrix", "curve")
_LAYER_KEYS = (*KEYS, "leak", "leak_free")
_ROW_KEYS = (*_LAYER_KEYS, "name", "grid", "published", "against", "columns")


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    protocol: str  # PUBLISHED if it leaks, LEAK_FREE if it mends such a cell, and else BOTH
    system: System
    data: Data
    leaks: tuple[str, ...]
    published: Mapping[str, float]  # by metric
    against: str  # the row of its paired test
    series: str  # the row as it was written, before a curve gave it a size

    @property
    def name(self) -> str:
        joint = " to " if self.data.matrix_labels else ", "
        return f"{self.row}{joint}{self.column}" + ("" if self.protocol == BOTH else f" ({self.protocol})")

    @property
    def line(self) -> str:
        """Its row in a table that has one cell to a row and column."""
        return self.row + f" ({LEAK_FREE})" * (self.protocol == LEAK_FREE)

    @property
    def on_diagonal(self) -> bool:
        return bool(self.data.matrix_labels and self.data.folds)


@dataclass(frozen=True)
class Recipe:
    name: str  # for messages
    text: str
    title: str
    source: str | None  # of the published figures
    notes: tuple[str, ...]
    metrics: tuple[str, ...]
    cells: tuple[Cell, ...]
    curve: str | None  # the unit of its sizes
    is_matrix: bool
    smoke: bool = False


def _figures(value: Any) -> dict[str, float]:
    """A lone number is an accuracy."""
    figures = {}
    given = value if isinstance(value, dict) else {"accuracy": value}
    for metric, figure in mapping(given, "published", METRICS).items():
        if is_none(figure):
            continue
        try:
            figures[metric] = float(figure)
        except (TypeError, ValueError):
            figures[metric] = -1
        if not 0 <= figures[metric] <= 1:
            raise InputError(f"The published {metric} cannot be {figure!r}. Give a number from 0 to 1.")
    return figures


def _limited(cells: Iterable[T]) -> list[T]:
    """A few lines of grids and columns can multiply to billions."""
    if len(first := [*islice(cells, _MOST_CELLS + 1)]) > _MOST_CELLS:
        raise InputError(
            f"It makes over {_MOST_CELLS:,} cells. Give fewer rows, columns or points of a grid."
        )
    return first


def _expand(row: Layer, columns: Sequence[str]) -> Iterator[Layer]:
    """One row for each point of the row's grid. Its last option varies fastest."""
    grid = {
        key: values if isinstance(values, list) else [values]
        for key, values in mapping(row.get("grid"), "grid").items()
    }
    points = [dict(zip(grid, values, strict=True)) for values in _limited(product(*grid.values()))]
    if not points:
        raise InputError("An option of the grid has no values. Give it some.")
    published = {
        column: figures if isinstance(figures, list) else [figures]
        for column, figures in mapping(row.get("published"), "published", columns).items()
    }
    for column, figures in published.items():
        if len(figures) != len(points):
            raise InputError(
                f"published has {len(figures)} figure(s) for {column}, and the grid has {len(points)} "
                "point(s). Give one each, or none in place of one."
            )
    for number, point in enumerate(points):
        name = row["name"]
        for key, value in point.items():
            name = name.replace(f"{{{key}}}", str(value))
        yield row | {
            "name": name,
            "series": name,
            "grid": point,
            "published": {column: _figures(figures[number]) for column, figures in published.items()},
        }


def _named(value: Any, kind: str, keys: Sequence[str]) -> list[Layer]:
    layers = []
    for number, item in enumerate(listed(value), 1):
        layer = mapping(item, f"{kind} {number}", keys)
        layers.append(layer | {"name": text(layer.get("name"), f"The name of {kind} {number}")})
    if not layers:
        raise InputError(f"The recipe has no {kind}s. Add a list of them.")
    return layers


def _names(layers: Sequence[Layer], kind: str) -> list[str]:
    names = [layer["name"] for layer in layers]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        remedy = ", as with {option} for each option of a grid" if kind == "row" else ""
        raise InputError(f"Two {kind}s are named {twice[0]!r}. Tell them apart{remedy}.")
    return names


def _known(name: str, names: Sequence[str], kind: str) -> str:
    if name not in names:
        raise InputError(f"There is no {kind} {name!r}. {suggest(name, names)}")
    return name


def _forms(defaults: Layer, column: Layer, row: Layer, last: Layer, version: int) -> Iterator[Cell]:
    """The cell as it is written, and then without its leaks if the recipe says how. `last` wins over all."""
    layers = [defaults, column, row, {"options": row["grid"]}]
    mends = [mapping(layer.get("leak_free"), "leak_free", KEYS) for layer in layers]

    def leaks(system: System, data: Data, declaring: Sequence[Layer]) -> tuple[str, ...]:
        declared = [leak for layer in declaring for leak in texts(layer.get("leak"), "leak")]
        return tuple(dict.fromkeys(declared + known_leaks(system, data)))

    system, data = build(migrate_cell(merge([*layers, last]), version))
    found, figures = leaks(system, data, layers), row["published"].get(column["name"], {})
    protocol = PUBLISHED if found else BOTH
    cell = Cell(
        row["name"],
        column["name"],
        protocol,
        system,
        data,
        found,
        figures,
        row["against"],
        row["series"],
    )
    yield cell
    if not any(mends):
        return
    if not found:
        raise InputError("leak_free has no leak to mend. Say what is wrong under leak, or drop it.")
    system, data = build(migrate_cell(merge([*layers, *mends, last]), version))
    if left := leaks(system, data, [layer for layer, mend in zip(layers, mends, strict=True) if not mend]):
        raise InputError(f"The leak-free form still leaks: {left[0]}. Mend that too, under leak_free.")
    yield replace(cell, protocol=LEAK_FREE, system=system, data=data, leaks=(), published={})


def _cells(top: Layer, seed: int | None, version: int) -> Iterator[Cell]:
    top, labels = as_matrix(top) if "matrix" in top else (top, ())
    defaults = mapping(top.get("defaults"), "defaults", _LAYER_KEYS)
    columns = _named(top.get("columns"), "column", (*_LAYER_KEYS, "name"))
    column_names = _names(columns, "column")
    rows: list[Layer] = []
    for written in _named(top.get("rows"), "row", _ROW_KEYS):
        with located(f"row {written['name']!r}"):
            rows = _limited([*rows, *_expand(written, column_names)])
    row_names, (unit, sizes) = _names(rows, "row"), read_curve(top.get("curve"))
    _names([{"name": size} for size in sizes], "size")
    for row in rows:
        with located(f"row {row['name']!r}"):
            against = text(row.get("against", top.get("against", row_names[0])), "against")
            row["against"] = _known(against, row_names, "row")
            wanted = [_known(name, column_names, "column") for name in texts(row.get("columns"), "columns")]
            points = [*along_curve(row, unit, sizes)] if unit else [row]
        for point, column in product(points, columns):
            if column["name"] in (wanted or column_names):
                last = ({} if seed is None else {"seed": seed}) | (in_matrix(row, column) if labels else {})
                with located(f"row {point['name']!r}, column {column['name']!r}"):
                    for cell in _forms(defaults, column, point, last, version):
                        yield replace(cell, data=replace(cell.data, matrix_labels=labels))


def read_recipe(source: Path | Mapping[str, Any], seed: int | None = None) -> Recipe:
    """Read a recipe, or take its keys from Python, and check every cell. `seed` replaces the recipe's."""
    path = "The recipe" if isinstance(source, Mapping) else str(source)
    if isinstance(source, Mapping):
        source = {"format_version": FORMAT_VERSION, "title": "Results", **source}
    written, content = read_yaml(source, path)
    version = str(content.get("format_version")) if isinstance(content, dict) else ""
    if not (version.isdecimal() and len(version) < 10):
        raise InputError(f"{path} has no format version. Start it with format_version: {FORMAT_VERSION}.")
    check_format(int(version), FORMAT_VERSION, path)
    with located(path):
        top = migrate_recipe(mapping(content, "A recipe", _TOP_KEYS), int(version))
        metrics = [_known(name, [*METRICS], "metric") for name in texts(top.get("metrics"), "metrics")]
        cells = tuple(_limited(_cells(top, seed, int(version))))
        published = [metric for cell in cells for metric in cell.published]
        if published and is_none(top.get("source")):
            raise InputError("The published figures have no source. Name it under source.")
        return Recipe(
            path,
            written,
            text(top.get("title"), "title"),
            None if is_none(top.get("source")) else text(top["source"], "source"),
            texts(top.get("notes"), "A note"),
            tuple(dict.fromkeys([*(metrics or ["accuracy", "macro_f1"]), *published])),
            cells,
            read_curve(top.get("curve"))[0],
            "matrix" in top,
        )


def _matching(patterns: Sequence[str], names: Sequence[str], kind: str) -> set[str]:
    matched = set() if patterns else set(names)
    for pattern in patterns:
        found = {name for name in names if name == pattern or fnmatchcase(name.lower(), pattern.lower())}
        matched |= found or {_known(pattern, [*dict.fromkeys(names)], kind)}
    return matched


def select(recipe: Recipe, rows: Sequence[str], columns: Sequence[str], protocol: str) -> Recipe:
    """The recipe with only the cells asked for. Names may hold the wildcards of a shell."""
    _known(protocol, (PUBLISHED, LEAK_FREE, BOTH), "protocol")
    in_rows = _matching(rows, [cell.row for cell in recipe.cells], "row")
    in_columns = _matching(columns, [cell.column for cell in recipe.cells], "column")
    cells = tuple(
        cell
        for cell in recipe.cells
        if cell.row in in_rows
        and cell.column in in_columns
        and (protocol == BOTH or cell.protocol in (protocol, BOTH))
    )
    if not cells:
        raise InputError(f"{recipe.name} has no cell left. Drop --row, --column or --protocol.")
    return replace(recipe, cells=cells)
