"""Run a recipe: check everything, train what is missing, and write the table."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from datasets import Dataset

from nativelang.core.documents import column
from nativelang.core.errors import InputError, suggest
from nativelang.core.progress import is_main_process, log, wait_for_everyone, world_size
from nativelang.llm.method import llm_names
from nativelang.recipes.corpora import Corpora, Subset, corpus_paths
from nativelang.recipes.figures import Job, Result, measure
from nativelang.recipes.fits import Fit, agreed
from nativelang.recipes.folder import check_out, write_folder
from nativelang.recipes.recipe import Cell, Recipe, read_recipe, select
from nativelang.recipes.yaml_values import located
from nativelang.storage.files import locked, remove_partials

SMOKE_NOTE = (
    "This is a smoke run, on a sliver of the data with hardly any training. Its figures mean nothing."
)

_LABELS, _WRITERS, _TEXTS = 3, 6, 2
# The points of a grid become one cell, and so do a stack's feature types, which then run once.
_SMALL = {
    "epochs": 1,
    "learning_rate": None,
    "batch_size": 24,
    "features": "char2",
    "max_features": 300,
    "inner_folds": 2,
    "bags": 1,
    "directions": 8,
    "orders": 1,
}


def _small(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in _SMALL.items() if key in options}


def shrink_cell(cell: Cell) -> Cell:
    system = cell.system.changed(_small)
    search = tuple("epochs=1:2" if setting.startswith("epochs=") else setting for setting in system.search)
    system = replace(system, search=search, trials=min(system.trials, 2))
    train = tuple(replace(one, options=replace(one.options, min_authors=0)) for one in cell.data.train)
    return replace(
        cell, system=system, data=replace(cell.data, train=train, draws=1, seeds=min(cell.data.seeds, 2))
    )


def shrink_documents(documents: Dataset) -> Dataset:
    """A few texts by a few writers of the largest L1s."""
    labels, authors = column(documents, "label"), column(documents, "author")
    counts = Counter(labels)
    wanted = sorted(counts, key=lambda label: (-counts[label], str(label)))[:_LABELS]
    writers: dict[str, Counter] = defaultdict(Counter)
    rows = []
    for row, (label, author) in enumerate(zip(labels, authors, strict=True)):
        taken, writer = writers[label], author or row
        if label in wanted and taken[writer] < _TEXTS and (writer in taken or len(taken) < _WRITERS):
            taken[writer] += 1
            rows.append(row)
    return documents.select(rows)


@dataclass
class Task:
    fit: Fit
    name: str  # of the first cell that needs it
    tests: dict[str, Subset] = field(default_factory=dict)


def _with_checkpoints(recipe: Recipe, replacements: Mapping[str, str]) -> Recipe:
    """The recipe with other checkpoints, such as local copies, or other LLMs. Its notes say so."""
    systems = [cell.system for cell in recipe.cells]
    used = sorted({name for one in systems for name in (*one.checkpoints(), *llm_names(one.options))})
    for name in replacements.keys() - used:
        remedy = suggest(name, used) if used else "Drop --checkpoint."
        raise InputError(f"No cell to be run uses the checkpoint {name}. {remedy}")

    def change(options: Mapping[str, str]) -> dict[str, str]:
        return {
            key: replacements[options[key]] for key in ("model", "name") if options.get(key) in replacements
        }

    cells = tuple(replace(cell, system=cell.system.changed(change)) for cell in recipe.cells)
    notes = (f"The checkpoint {new} stands in for {old}." for old, new in replacements.items())
    return replace(recipe, cells=cells, notes=(*recipe.notes, *notes))


def choose(
    source: Path | Mapping[str, Any],
    *,
    seed: int | None,
    row: Sequence[str],
    column: Sequence[str],
    protocol: str,
    checkpoint: Mapping[str, str],
    smoke: bool,
) -> Recipe:
    """The recipe as the flags of these names change it."""
    recipe = _with_checkpoints(select(read_recipe(source, seed), row, column, protocol), checkpoint)
    if not smoke:
        return recipe
    cells, notes = tuple(map(shrink_cell, recipe.cells)), (SMOKE_NOTE, *recipe.notes)
    return replace(recipe, title=f"Smoke run: {recipe.title}", notes=notes, cells=cells, smoke=True)


def check_devices(recipe: Recipe, devices: int) -> None:
    """A batch that does not divide would be rounded up, and the cell would not be the recipe's."""
    for cell in recipe.cells:
        for part in cell.system.parts():
            if getattr(part, "batch_size", devices) % devices:
                raise InputError(
                    f"{cell.name} has a batch of {part.batch_size}, which {devices} devices cannot share. "
                    "Run that row with fewer devices, and the others with --row."
                )


def _draws(cell: Cell, corpora: Corpora, work: Path) -> Iterator[tuple[Fit, Subset]]:
    """A further seed changes the folds, the training sample and the training, and not the data."""
    for seed in range(cell.data.seed, cell.data.seed + cell.data.seeds):
        system = replace(cell.system, plan=replace(cell.system.plan, seed=seed))
        with located(cell.name):
            splits = corpora.draws(replace(cell.data, seed=seed, seeds=1))
        yield from ((Fit(system, one.train, one.target, work, one.extra), one.test) for one in splits)


def prepare(
    recipe: Recipe, data: Sequence[str] | Mapping[str, Any], work: Path, accept_licence: bool
) -> list[Job]:
    """Read and split the corpora of every cell."""
    shrink = shrink_documents if recipe.smoke else None
    corpora = Corpora(corpus_paths(data, recipe.cells), accept_licence, shrink)
    return [Job(cell, tuple(_draws(cell, corpora, work))) for cell in recipe.cells]


def unfinished(jobs: Sequence[Job]) -> list[Task]:
    """The fits still to be made, each once, with all the test sides that it lacks."""
    tasks: dict[str, Task] = {}
    for job in jobs:
        for number, (fit, test) in enumerate(job.draws, 1):
            name = job.cell.name + (f", split {number} of {len(job.draws)}" if len(job.draws) > 1 else "")
            if not fit.path(test).exists():
                tasks.setdefault(fit.key, Task(fit, name)).tests[test.digest] = test
    # Every process of a launch has looked before the main one writes anything.
    wait_for_everyone()
    return list(tasks.values())


def check_checkpoints(tasks: Sequence[Task]) -> None:
    if names := sorted({name for task in tasks for name in task.fit.system.checkpoints()}):
        from nativelang.trainers.pretrained import load_tokenizer

        for name in names:
            try:
                load_tokenizer(name)
            except InputError as error:
                raise InputError(str(error).replace("--model", f"--checkpoint {name}=OTHER")) from None


@contextmanager
def _holding(out: Path, work: Path) -> Iterator[None]:
    """Two runs in one work folder would train into each other's checkpoints."""
    with ExitStack() as stack:
        if is_main_process():
            stack.enter_context(locked(out))
            stack.enter_context(locked(work / "fits"))
            remove_partials(work / "scores")
            remove_partials(work / "members")
        agreed(None)  # connects the processes of a launch
        yield


def _train(tasks: Sequence[Task]) -> dict[str, str]:
    """Returns why fits failed, by their keys. One rate that diverges must not cost the rest of a grid."""
    failures = {}
    for number, task in enumerate(tasks, 1):
        log.info("Fit %d of %d: %s.", number, len(tasks), task.name)
        try:
            task.fit.run(list(task.tests.values()))
        except InputError as error:
            log.warning("%s failed. %s", task.name, error)
            failures[task.fit.key] = str(error)
    return failures


def run(recipe: Recipe, jobs: Sequence[Job], out: Path, work: Path, overwrite: bool) -> list[Result]:
    """Train, and write the results into `out`. Only the main process of a launch gets them back."""
    check_devices(recipe, world_size())
    check_out(out, work, jobs, overwrite)
    with _holding(out, work):
        tasks = unfinished(jobs)
        check_checkpoints(tasks)
        if done := sum(job.is_done() for job in jobs):
            log.info("%d of %d cells are already done.", done, len(jobs))
        failures = _train(tasks)
        # The rest needs no device, and the other processes would time out waiting for it.
        if not is_main_process():
            return []
        results = measure(recipe, jobs, failures)
        check_out(out, work, jobs, overwrite)  # again, since training may have taken days
        write_folder(recipe, results, out)
    return results


def check_results(results: Sequence[Result]) -> None:
    if failed := [result for result in results if result.table is None]:
        raise InputError(f"{len(failed)} cell(s) failed. {failed[0].cell.name}: {failed[0].warnings[0]}")
