"""The folder of results that a run writes."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from nativelang.core.documents import column
from nativelang.core.errors import InputError
from nativelang.core.version import library_versions
from nativelang.fitting.extra import extra_settings
from nativelang.metrics.score_files import ScoreTable, write_scores
from nativelang.prediction.outputs import write_delimited
from nativelang.recipes import latex, tables
from nativelang.recipes.corpora import Subset
from nativelang.recipes.figures import Job, Result
from nativelang.recipes.plot import write_plot
from nativelang.recipes.recipe import Cell, Recipe
from nativelang.storage.files import check_new_folder, new_folder, read_json, write_json

FORMAT_VERSION = 1
RECORD = "results.json"

_TEXTS = {"table.md": tables.markdown, "table.tex": latex.full_tables, "compact.tex": latex.compact_table}
# What a run writes, apart from the cells' score files; and what a file manager leaves by itself.
_WRITTEN = (RECORD, "recipe.yaml", *_TEXTS, "table.csv", "plot.png", "splits.parquet")
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def check_out(out: Path, work: Path, jobs: Sequence[Job], overwrite: bool) -> None:
    """An earlier table may be replaced unasked only if none of its cells and no other file would be lost."""
    check_new_folder(out, True, RECORD)
    if work.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{work} lies in {out}, which each run replaces. Give a --work outside it.")
    if overwrite or not (out / RECORD).exists():
        return
    earlier = read_json(out / RECORD, FORMAT_VERSION)
    keys = {job.key for job in jobs}
    if lost := [cell for cell in earlier["cells"] if cell["figures"] and tuple(cell["key"]) not in keys]:
        raise InputError(
            f"{out} holds {len(lost)} result(s) that this run would not repeat, such as {lost[0]['name']}. "
            "Choose another --out, or pass --overwrite, which keeps the finished fits."
        )
    ours = {*_WRITTEN, *(cell["scores"] for cell in earlier["cells"])}
    files = (path for path in out.rglob("*") if path.is_symlink() or not path.is_dir())
    found = {path.relative_to(out).as_posix() for path in files if path.name not in _LITTER}
    if others := found - ours:
        raise InputError(
            f"{out} holds {len(others)} file(s) that no run wrote, such as {min(others)}, and each run "
            "replaces the folder. Move them, or pass --overwrite to delete them. Finished fits are kept."
        )


def _score_files(results: Sequence[Result]) -> list[str]:
    """A name for each cell's file, which is safe on any system."""
    names, used = [], Counter[str]()
    for result in results:
        name = "-".join(re.findall(r"[a-z0-9]+", result.cell.name.lower()))[:120].strip("-") or "cell"
        used[name] += 1
        names.append(f"scores/{name}{f'_{used[name]}' if used[name] > 1 else ''}.parquet")
    return names


def _side(side: Subset | None) -> dict[str, Any] | None:
    return {"digest": side.digest, "documents": len(side.documents)} if side else None


def _entry(result: Result, scores: str) -> dict[str, Any]:
    cell, draws = result.cell, result.job.draws
    ran = result.table.details["draws"] if result.table else [{}] * len(draws)
    return {
        **{name: getattr(cell, name) for name in ("name", "row", "column", "protocol", "leaks", "published")},
        **{name: getattr(result, name) for name in ("n", "authors", "figures", "baselines", "warnings")},
        "paired": result.paired and result.paired | {"names": [cell.row, cell.against]},
        "scores": scores if result.table else None,
        "system": cell.system.describe(),
        "data": asdict(cell.data),
        "splits": [
            {"train": _side(fit.train), "test": _side(test), "target": _side(fit.target)}
            | {"seed": fit.system.plan.seed}
            | extra_settings(fit.extra)
            | details
            for (fit, test), details in zip(draws, ran, strict=True)
        ],
        "key": result.job.key,
    }


def _write_splits(results: Sequence[Result], path: Path) -> None:
    """The ids of every side, under the digest that the record gives it."""
    draws = [draw for result in results for draw in result.job.draws]
    sides = {side.digest: side for fit, test in draws for side in (fit.train, test, fit.target) if side}
    schema = pa.schema(
        [(name, pa.string()) for name in ("digest", "corpus", "id")],
        {"nativelang": json.dumps({"format_version": FORMAT_VERSION})},
    )
    with pq.ParquetWriter(path, schema, write_page_checksum=True) as writer:
        for digest, side in sides.items():
            corpora, ids = (column(side.documents, name) for name in ("corpus", "id"))
            writer.write_table(pa.table([[digest] * len(ids), corpora, ids], schema=schema))


def _marked(table: ScoreTable, cell: Cell) -> ScoreTable:
    """With the cell's leaks, so that `compare` and `stack` report them too."""
    if not cell.leaks:
        return table
    splits = {"protocol": cell.protocol, "leak": "; ".join(leak.rstrip(".") for leak in cell.leaks)}
    return table.with_details(splits=splits)


def write_folder(recipe: Recipe, results: Sequence[Result], out: Path) -> None:
    files = _score_files(results)
    with new_folder(out, True, RECORD) as folder:
        (folder / "recipe.yaml").write_text(recipe.text, encoding="utf-8")
        for name, make in _TEXTS.items():
            (folder / name).write_text(make(recipe, results), encoding="utf-8")
        lines = tables.records(recipe, results)
        write_delimited([lines[0], *(line.values() for line in lines)], folder / "table.csv")
        write_plot(recipe, results, folder / "plot.png")
        for result, name in zip(results, files, strict=True):
            if result.table:
                write_scores(_marked(result.table, result.cell), folder / name)
        _write_splits(results, folder / "splits.parquet")
        record = {
            "title": recipe.title,
            "notes": recipe.notes,
            "cells": [*map(_entry, results, files)],
            "versions": library_versions(),
        }
        write_json(folder / RECORD, record, FORMAT_VERSION)
