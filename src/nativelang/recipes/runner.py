"""Run a recipe: check everything, train what is missing, and write the folder of results."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from nativelang.core import InputError, column, is_main_process, log
from nativelang.core.display import text_table
from nativelang.core.options import checkpoints
from nativelang.core.progress import wait_for_everyone, world_size
from nativelang.core.version import library_versions
from nativelang.fitting.extra import extra_settings
from nativelang.metrics.score_files import write_scores
from nativelang.prediction.outputs import write_delimited
from nativelang.recipes import tables
from nativelang.recipes.corpora import Corpora, Side, corpus_paths
from nativelang.recipes.plot import write_plot
from nativelang.recipes.recipe import Recipe
from nativelang.recipes.results import CellRun, measure, results_frame
from nativelang.recipes.schema import located
from nativelang.recipes.training import Draw, agreed, train_and_score
from nativelang.storage.files import (
    check_new_folder,
    locked,
    new_folder,
    read_json,
    remove_partials,
    write_json,
)

FORMAT_VERSION = 1
RECORD = "results.json"


def check_devices(recipe: Recipe, devices: int) -> None:
    """Refuse a batch that does not divide. It would be rounded up, and the cell would not be the recipe's."""
    for cell in recipe.cells:
        for part in cell.system.parts():
            if getattr(part, "batch_size", devices) % devices:
                raise InputError(
                    f"{cell.name} has a batch of {part.batch_size}, which {devices} devices cannot share. "
                    "Run that row with fewer devices, and the others with --row."
                )


def prepare(
    recipe: Recipe, data: Sequence[str] | Mapping[str, Any], work: Path, accept_licence: bool
) -> list[CellRun]:
    """Read and split the corpora of every cell."""
    check_devices(recipe, world_size())
    corpora = Corpora(corpus_paths(data, recipe.cells), accept_licence, recipe.smoke)
    runs = []
    for cell in recipe.cells:
        draws = []
        # A further seed changes the folds, the training sample and the training, and not the data.
        for seed in range(cell.data.seed, cell.data.seed + cell.data.seeds):
            system = replace(cell.system, plan=replace(cell.system.plan, seed=seed))
            with located(cell.name):
                splits = corpora.splits(replace(cell.data, seed=seed, seeds=1))
            draws += [Draw(system, split, work) for split in splits]
        runs.append(CellRun(cell, draws))
    return runs


def _unfinished(runs: Sequence[CellRun]) -> list[tuple[str, list[Draw]]]:
    """For each model that is still to be trained, a name for the log and the draws that it will score."""
    models: dict[str, tuple[str, dict[Path, Draw]]] = {}
    for run in runs:
        for number, draw in enumerate(run.draws, 1):
            name = run.cell.name + (f", split {number} of {len(run.draws)}" if len(run.draws) > 1 else "")
            if not draw.score_file.exists():
                _, draws = models.setdefault(draw.model_name, (name, {}))
                draws[draw.score_file] = draw
    wait_for_everyone()  # every process of a launch has looked before the main one writes anything
    needed = {name for run in runs if not run.is_done() for name in checkpoints(run.cell.system.options)}
    for name in sorted(needed):
        _check_checkpoint(name)
    return [(name, list(draws.values())) for name, draws in models.values()]


def _check_checkpoint(name: str) -> None:
    from nativelang.trainers.pretrained import load_tokenizer

    try:
        load_tokenizer(name)
    except InputError as error:
        raise InputError(str(error), f"To replace it in a recipe, add --checkpoint {name}=OTHER.") from None


def check_report(runs: Sequence[CellRun]) -> str:
    """What a run would do. The counts of texts are those of each cell's first split."""
    rows = []
    for run in runs:
        cell, split = run.cell, run.draws[0].split
        sizes = (f"{len(part):,}" for part in (run.draws, split.train.documents, split.test.documents))
        rows.append((cell.row, cell.column, cell.protocol, *sizes, "yes" if run.is_done() else "no"))
    table = text_table(["Row", "Column", "Protocol", "Splits", "Train", "Test", "Done"], rows, "lllrrr")
    left = len(_unfinished(runs))
    return f"{table}\nThe recipe and its corpora are in order. {left:,} fit(s) are left to train."


def _train(runs: Sequence[CellRun]) -> dict[str, str]:
    """Returns the errors, by model name. One rate that diverges must not cost the rest of a grid."""
    models, failures = _unfinished(runs), {}
    if done := sum(run.is_done() for run in runs):
        log.info("%d of %d cells are already done.", done, len(runs))
    for number, (name, draws) in enumerate(models, 1):
        log.info("Fit %d of %d: %s.", number, len(models), name)
        try:
            train_and_score(draws)
        except InputError as error:
            log.warning("%s failed. %s", name, error)
            failures[draws[0].model_name] = str(error)
    return failures


def run(recipe: Recipe, runs: Sequence[CellRun], out: Path, work: Path, overwrite: bool) -> list[CellRun]:
    """Train, and write the results into `out`. Only the main process of a launch gets them back."""
    check_new_folder(out, True, RECORD)
    if work.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{work} lies in {out}, which each run replaces. Give a --work outside it.")
    with ExitStack() as locks:
        if is_main_process():  # two runs in one work folder would train into each other's checkpoints
            locks.enter_context(locked(out))
            locks.enter_context(locked(work / "fits"))
            remove_partials(work / "scores")
            remove_partials(work / "members")
        agreed(None)  # connects the processes of a launch
        earlier = read_json(out / RECORD, FORMAT_VERSION)["cells"] if (out / RECORD).exists() else []
        keys = {run.key for run in runs}
        lost = [cell["name"] for cell in earlier if cell["figures"] and tuple(cell["key"]) not in keys]
        if lost and not overwrite:
            raise InputError(
                f"{out} holds {len(lost)} result(s) that this run would not repeat, such as {lost[0]}. "
                "Choose another --out, or pass --overwrite, which keeps the finished fits."
            )
        failures = _train(runs)
        if not is_main_process():  # the rest needs no device, and they would time out waiting for it
            return []
        results = measure(runs, failures)
        with new_folder(out, True, RECORD, outdated=[cell["scores"] for cell in earlier]) as folder:
            _write_results(recipe, results, folder)
    return results


def check_results(results: Sequence[CellRun]) -> None:
    if failed := [run for run in results if run.table is None]:
        raise InputError(f"{len(failed)} cell(s) failed. {failed[0].cell.name}: {failed[0].warnings[0]}")


def _write_results(recipe: Recipe, results: Sequence[CellRun], folder: Path) -> None:
    (folder / "recipe.yaml").write_text(recipe.text, encoding="utf-8")
    for name in tables.FILES:
        (folder / name).write_text(tables.table_file(name, recipe, results), encoding="utf-8")
    frame = results_frame(recipe, results)
    write_delimited([frame.columns, *frame.to_numpy(object, na_value=None)], folder / "table.csv")
    write_plot(recipe, results, folder / "plot.png")
    _write_splits(results, folder / "splits.parquet")
    entries, used = [], Counter[str]()
    for run in results:
        # A name that is safe on any system.
        name = "-".join(re.findall(r"[a-z0-9]+", run.cell.name.lower()))[:120].strip("-") or "cell"
        used[name] += 1
        file = f"scores/{name}{f'_{used[name]}' if used[name] > 1 else ''}.parquet"
        if table := run.table:
            if leak := "; ".join(leak.rstrip(".") for leak in run.cell.leaks):  # for `compare` and `stack`
                table = table.with_details(splits={"protocol": run.cell.protocol, "leak": leak})
            write_scores(table, folder / file)
        entries.append(_entry(run) | {"scores": file if table else None})
    record = {"title": recipe.title, "notes": recipe.notes, "cells": entries, "versions": library_versions()}
    write_json(folder / RECORD, record, FORMAT_VERSION)


def _sides(draw: Draw) -> dict[str, Side | None]:
    return {"train": draw.split.train, "test": draw.split.test, "target": draw.split.target}


def _entry(run: CellRun) -> dict[str, Any]:
    """A cell in results.json."""
    cell, splits = run.cell, []
    for number, draw in enumerate(run.draws):
        split: dict[str, Any] = {"seed": draw.system.plan.seed} | extra_settings(draw.split.extra)
        for name, side in _sides(draw).items():
            split[name] = side and {"digest": side.digest, "documents": len(side.documents)}
        splits.append(split | (run.table.details["draws"][number] if run.table else {}))
    return {
        **{name: getattr(cell, name) for name in ("name", "row", "column", "protocol", "leaks", "published")},
        **{name: getattr(run, name) for name in ("n", "authors", "figures", "baselines", "warnings", "key")},
        "paired": run.paired | {"names": [cell.row, cell.against]} if run.paired else None,
        "system": cell.system.describe(),
        "data": asdict(cell.data),
        "splits": splits,
    }


def _write_splits(results: Sequence[CellRun], path: Path) -> None:
    """The ids of every side, under the digest that results.json gives it."""
    draws = [draw for run in results for draw in run.draws]
    sides = {side.digest: side for draw in draws for side in _sides(draw).values() if side}
    metadata = {"nativelang": json.dumps({"format_version": FORMAT_VERSION})}
    schema = pa.schema([(name, pa.string()) for name in ("digest", "corpus", "id")], metadata)
    with pq.ParquetWriter(path, schema, write_page_checksum=True) as writer:
        for digest, side in sides.items():
            corpora, ids = (column(side.documents, name) for name in ("corpus", "id"))
            writer.write_table(pa.table([[digest] * len(ids), corpora, ids], schema=schema))
