"""A recipe's keys, and how its rows and columns expand into the cells of a table."""

# ruff: noqa: RUF012 (pydantic copies a mutable default for each instance)

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from nativelang.core import InputError, suggest
from nativelang.core.labels import normalise_label
from nativelang.core.options import checkpoints
from nativelang.core.version import check_format
from nativelang.llm.method import llm_names
from nativelang.metrics.breakdowns import TOP_K
from nativelang.recipes.cells import BOTH, CELL_KEYS, LEAK_FREE, PUBLISHED, Cell, build, known_leaks, merge
from nativelang.recipes.schema import NONE, Listed, Section, Text, as_list, known_name, located, read_yaml
from nativelang.storage.migrations import migrate_cell, migrate_recipe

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
_MOST_CELLS = 5000


def _by_metric(published: Any) -> dict[str, Any]:
    figures = published if isinstance(published, dict) else {"accuracy": published}
    return {metric: figure for metric, figure in figures.items() if figure not in NONE}


def _by_name(corpora: Any) -> Any:
    return corpora if isinstance(corpora, dict) else {str(name): name for name in as_list(corpora)}


Metric = Annotated[str, AfterValidator(lambda name: known_name(name, METRICS, "metric"))]
Figures = Annotated[dict[Metric, Annotated[float, Field(ge=0, le=1)]], BeforeValidator(_by_metric)]


class _Changes(Section):
    other_keys = CELL_KEYS


class _Layer(_Changes):
    """Keys of a cell, as the defaults, a column or a row give them."""

    leak: Listed[Text] = []
    leak_free: _Changes = _Changes()


class _Column(_Layer):
    name: Text


class _Row(_Column):
    grid: dict[str, Annotated[list[Any], BeforeValidator(as_list), Field(min_length=1)]] = {}
    # By column, with an entry for each point of the grid.
    published: dict[str, Annotated[list[Figures], BeforeValidator(as_list)]] = {}
    against: Text | None = None
    columns: Listed[Text] = []


class _Matrix(Section):
    corpora: Annotated[dict[Text, Any], BeforeValidator(_by_name)] = {}
    labels: Listed[Text] = []


class _File(Section):
    format_version: int
    title: Text
    source: Text | None = None  # of the published figures
    notes: Listed[Text] = []
    metrics: Listed[Metric] = []
    against: Text | None = None
    defaults: _Layer = _Layer()
    columns: Listed[_Column] = []
    rows: Listed[_Row] = []
    matrix: _Matrix | None = None
    curve: dict[Literal["writers", "words"], Listed[Text]] = {}


@dataclass(frozen=True)
class Recipe:
    text: str
    title: str
    source: str | None
    notes: tuple[str, ...]
    metrics: tuple[str, ...]
    cells: tuple[Cell, ...]
    curve: str | None  # the unit of its sizes
    is_matrix: bool
    smoke: bool = False

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(cell.column for cell in self.cells))


def _expand_matrix(file: _File, matrix: _Matrix) -> tuple[str, ...]:
    """Add a row that trains on each corpus and a column that tests on it. Returns the matrix's L1s."""
    if file.rows or file.columns:
        raise InputError("A matrix makes its own rows and columns. Put its system under defaults.")
    labels = [label for listed in matrix.labels for label in listed.split(",")]
    if len(matrix.corpora) < 2 or len(labels) < 2:
        raise InputError("A matrix needs two or more corpora, and two or more labels that they all have.")
    # A corpus is the same texts whether it trains, tests or is cross-validated.
    defaults = merge([{"folds": 5, "data": {"split": "all"}}, file.defaults.others])
    if "native" not in defaults["data"]:  # whose two labels are made after the L1s are chosen
        defaults["data"]["labels"] = labels
    file.defaults = file.defaults.model_copy(update=defaults)
    for name, corpus in matrix.corpora.items():
        file.rows.append(_Row.read({"name": name, "train": corpus, "against": file.against or name}))
        file.columns.append(_Column.read({"name": name, "test": corpus}))
    return tuple(map(normalise_label, labels))


def _expand_grid(row: _Row) -> Iterator[_Row]:
    """A row for each point of the grid, whose last option varies fastest."""
    points = list(product(*row.grid.values()))
    for column, figures in row.published.items():
        if len(figures) != len(points):
            raise InputError(
                f"Row {row.name!r} has {len(figures)} figure(s) for {column}, and its grid has "
                f"{len(points)} point(s). Give one each, or none in place of one."
            )
    for number, point in enumerate(points):
        name, grid = row.name, dict(zip(row.grid, point, strict=True))
        for key, value in grid.items():
            name = name.replace(f"{{{key}}}", str(value))
        published = {column: [figures[number]] for column, figures in row.published.items()}
        yield row.model_copy(update={"name": name, "grid": grid, "published": published})


def _curve_points(file: _File) -> dict[str, dict[str, Any]]:
    """For each size of a learning curve, the end of the rows' names and the key that sets the size."""
    if not file.curve:
        return {"": {}}
    (unit, sizes), *others = file.curve.items()
    if others or len(sizes) < 2:
        raise InputError("Give a curve one unit and several sizes, as in writers: [10, 30, all].")
    if any(row.published for row in file.rows):
        raise InputError("A curve cannot show published figures. Drop one of the two.")
    _check_names(sizes, "size")
    return {f", {size} {unit}": {f"train_{unit}": None if size == "all" else size} for size in sizes}


def _check_names(names: Sequence[str], kind: str) -> None:
    if not names:
        raise InputError(f"The recipe has no {kind}s. Add a list of them.")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        remedy = ", as with {option} for each option of a grid" if kind == "row" else ""
        raise InputError(f"Two {kind}s are named {twice[0]!r}. Tell them apart{remedy}.")


def _versions(file: _File, row: _Row, column: _Column, ending: str, last: dict[str, Any]) -> Iterator[Cell]:
    """The cell as it is written, and then without its leaks if the recipe says how.

    `ending` is the size that a curve adds to names, and the keys in `last` win over all others.
    """
    layers = [file.defaults, column, row]
    written = [*(layer.others for layer in layers), {"options": row.grid}]
    system, data = build(migrate_cell(merge([*written, last]), file.format_version))
    leaks = tuple(
        dict.fromkeys([leak for layer in layers for leak in layer.leak] + known_leaks(system, data))
    )
    (figures,) = row.published.get(column.name, [{}])
    protocol, against = PUBLISHED if leaks else BOTH, f"{row.against}{ending}"
    cell = Cell(row.name + ending, column.name, system, data, protocol, leaks, figures, against, row.name)
    yield cell

    if not any(mends := [layer.leak_free.others for layer in layers]):
        return
    if not leaks:
        raise InputError("leak_free has no leak to mend. Say what is wrong under leak, or drop it.")
    system, data = build(migrate_cell(merge([*written, *mends, last]), file.format_version))
    declared = [leak for layer in layers if not layer.leak_free.others for leak in layer.leak]
    if left := declared + known_leaks(system, data):
        raise InputError(f"The leak-free form still leaks: {left[0]}. Mend that too, under leak_free.")
    yield replace(cell, system=system, data=data, protocol=LEAK_FREE, leaks=(), published={})


def _cells(file: _File, seed: int | None) -> Iterator[Cell]:
    labels = _expand_matrix(file, file.matrix) if file.matrix else ()
    points = _curve_points(file)
    counts = [prod(map(len, row.grid.values())) * len(row.columns or file.columns) for row in file.rows]
    _check_names(column_names := [column.name for column in file.columns], "column")
    if sum(counts) * len(points) > _MOST_CELLS:
        raise InputError(f"It makes over {_MOST_CELLS:,} cells. Give fewer rows, columns or grid points.")
    rows = [expanded for row in file.rows for expanded in _expand_grid(row)]
    _check_names(row_names := [row.name for row in rows], "row")
    for row in rows:
        with located(f"row {row.name!r}"):
            row.against = known_name(row.against or file.against or row_names[0], row_names, "row")
            for name in [*row.columns, *row.published]:
                known_name(name, column_names, "column")
        columns = [column for column in file.columns if column.name in (row.columns or column_names)]
        for (ending, size), column in product(points.items(), columns):
            last = size | {"matrix_labels": labels} | ({} if seed is None else {"seed": seed})
            if labels:  # only the diagonal is cross-validated
                last["test" if row.others["train"] == column.others["test"] else "folds"] = None
            with located(f"row {row.name + ending!r}, column {column.name!r}"):
                yield from _versions(file, row, column, ending, last)


def read_recipe(source: Path | Mapping[str, Any], seed: int | None = None) -> Recipe:
    """Read a recipe, or take its keys from Python, and check every cell. `seed` replaces the recipe's."""
    with located("The recipe" if isinstance(source, Mapping) else source):
        if isinstance(source, Mapping):
            source = {"format_version": FORMAT_VERSION, "title": "Results", **source}
        text, content = read_yaml(source)
        version = str(content.get("format_version")) if isinstance(content, dict) else ""
        if not (version.isdecimal() and len(version) < 10):
            raise InputError(f"It has no format version. Start it with format_version: {FORMAT_VERSION}.")
        check_format(int(version), FORMAT_VERSION, "It")
        file = _File.read(migrate_recipe(content, int(version)))
        cells = tuple(_cells(file, seed))
        published = [metric for cell in cells for metric in cell.published]
        if published and not file.source:
            raise InputError("The published figures have no source. Name it under source.")
    metrics = tuple(dict.fromkeys([*(file.metrics or ["accuracy", "macro_f1"]), *published]))
    unit = next(iter(file.curve), None)
    return Recipe(text, file.title, file.source, tuple(file.notes), metrics, cells, unit, bool(file.matrix))


def _matching(patterns: Sequence[str], names: Sequence[str], kind: str) -> set[str]:
    matched = set() if patterns else set(names)
    for pattern in patterns:
        found = {name for name in names if name == pattern or fnmatchcase(name.lower(), pattern.lower())}
        matched |= found or {known_name(pattern, dict.fromkeys(names), kind)}
    return matched


def select(recipe: Recipe, rows: Sequence[str], columns: Sequence[str], protocol: str) -> Recipe:
    """The recipe with only the cells asked for. Names may hold the wildcards of a shell."""
    known_name(protocol, (PUBLISHED, LEAK_FREE, BOTH), "protocol")
    in_rows = _matching(rows, [cell.row for cell in recipe.cells], "row")
    in_columns = _matching(columns, recipe.columns, "column")
    cells = [cell for cell in recipe.cells if cell.row in in_rows and cell.column in in_columns]
    cells = [cell for cell in cells if protocol == BOTH or cell.protocol in (protocol, BOTH)]
    if not cells:
        raise InputError("The recipe has no cell left. Drop --row, --column or --protocol.")
    return replace(recipe, cells=tuple(cells))


def with_checkpoints(recipe: Recipe, replacements: Mapping[str, str]) -> Recipe:
    """The recipe with other checkpoints, such as local copies, or other LLMs. Its notes say so."""
    systems = [cell.system.options for cell in recipe.cells]
    used = sorted({name for options in systems for name in (*checkpoints(options), *llm_names(options))})
    for name in replacements.keys() - used:
        remedy = suggest(name, used) if used else "Drop --checkpoint."
        raise InputError(f"No cell to be run uses the checkpoint {name}. {remedy}")

    def change(options: Mapping[str, str]) -> dict[str, str]:
        keys = [key for key in ("model", "name") if options.get(key) in replacements]
        return {key: replacements[options[key]] for key in keys}

    cells = tuple(replace(cell, system=cell.system.changed(change)) for cell in recipe.cells)
    notes = (f"The checkpoint {new} stands in for {old}." for old, new in replacements.items())
    return replace(recipe, cells=cells, notes=(*recipe.notes, *notes))


def as_smoke_run(recipe: Recipe) -> Recipe:
    """The recipe with one split for each cell, and hardly any training."""
    note = "This is a smoke run, on a sliver of the data with hardly any training. Its figures mean nothing."
    cells, notes = tuple(cell.shrunk() for cell in recipe.cells), (note, *recipe.notes)
    return replace(recipe, title=f"Smoke run: {recipe.title}", notes=notes, cells=cells, smoke=True)
