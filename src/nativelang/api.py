"""Training and measuring from Python. The commands of the same names are shells over these functions.

A keyword is the command's flag, with underscores. `data_flags` are those of `load_corpus`.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

from nativelang.answers.shift import Adaptation, Mode
from nativelang.core.documents import column
from nativelang.core.errors import InputError
from nativelang.core.options import build_options
from nativelang.dataset_scripts.load import Data, DataOptions, load_with_rest
from nativelang.evaluation import cross_validate as folded
from nativelang.evaluation import evaluate as held_out
from nativelang.evaluation.results import METRICS, Comparison, Result
from nativelang.fitting import adapt as adapting
from nativelang.fitting import train as training
from nativelang.fitting.extra import load_with_extra
from nativelang.fitting.plan import make_plan
from nativelang.identifier import Identifier
from nativelang.llm.method import check_no_examples
from nativelang.methods.registry import DEFAULT_METHOD, check_savable
from nativelang.metrics import comparison
from nativelang.metrics.score_loading import load_scores
from nativelang.splits.folds import make_folds, read_folds
from nativelang.storage.cache import caching_texts
from nativelang.storage.files import work_folder
from nativelang.storage.manifest import MANIFEST
from nativelang.storage.resuming import check_run
from nativelang.text.preprocessing import Typography

if TYPE_CHECKING:
    from pandas import DataFrame

Folder = str | os.PathLike[str]


def _new_folder(
    out: Folder | None, marker: str, overwrite: bool, resume: bool = False
) -> tuple[Path | None, bool]:
    """The folder, and whether to replace it. An unwritable one is refused before any data is read."""
    if out is None:
        return None, overwrite
    return (folder := Path(out).expanduser()), check_run(folder, marker, resume, overwrite)


def train(
    data: Data,
    method: Any = DEFAULT_METHOD,
    *,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    mask: bool | None = None,
    typography: Typography = "neutral",
    pool_corpora: bool = False,
    extra: Data | None = None,
    calibrate_on: Data | None = None,
    target: Data | None = None,
    adapt: Mode | None = None,
    target_mix: Mapping[str, float] | None = None,
    out: Folder | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **data_flags: Any,
) -> Identifier:
    """Train a model, and calibrate it on held-out authors.

    - `data` is a path, `corpus:PATH`, a DataFrame, a Dataset or a list of dicts.
    - `method` is a method's name, `module:name`, or a scikit-learn estimator that takes texts.
    - `options` are the method's own, as `--set` gives them.
    - `mask` hides names, places, nationalities and languages from the model. By default only `native` does.
    - `typography="kept"` lets it learn from quotes, line breaks, markup and headings as they were typed.
    - `pool_corpora` trains on several corpora as if they were one, so a genre or task may stand for an L1.
    - `extra` is more training data, or a list of such, that is never tested on and may have other L1s.
    - `calibrate_on` is labelled real text by other writers, on which the probabilities are set.
    - `target` is unlabelled data to adapt to, by the way `adapt` and with the L1 shares `target_mix`.
    - `out` saves the model there, and keeps checkpoints for `resume`. Without it, nothing is saved.
    """
    reading = build_options(DataOptions, data_flags, "train")
    plan = make_plan(
        reading, target is not None,
        method=method, options=options, seed=seed, mask=mask, typography=typography,
        pool_corpora=pool_corpora, adapt=adapt, target_mix=target_mix,
    )  # fmt: skip
    folder, overwrite = _new_folder(out, MANIFEST, overwrite, resume)
    if folder:
        check_savable(plan.method_name)
        check_no_examples(plan.method_options)
    with caching_texts(keep=folder is not None):
        documents, more = load_with_extra(data, extra, calibrate_on, reading, "train", plan)
        unlabelled = adapting.load_target(target, reading)
    return training.train(documents, plan, folder, unlabelled, extra=more, resume=resume, overwrite=overwrite)


def cross_validate(
    data: Data,
    method: Any = DEFAULT_METHOD,
    *,
    folds: int = 5,
    folds_file: Folder | None = None,
    fold: int | Iterable[int] | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    mask: bool | None = None,
    typography: Typography = "neutral",
    pool_corpora: bool = False,
    extra: Data | None = None,
    calibrate_on: Data | None = None,
    target: Data | None = None,
    adapt: Mode | None = None,
    target_mix: Mapping[str, float] | None = None,
    out: Folder | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **data_flags: Any,
) -> Result:
    """Measure a method on folds that keep each author on one side.

    The same data, `folds` and `seed` give the same folds to every method. `folds_file` takes them from
    the folds.json of an earlier run, and `fold` runs only some. The other keywords are those of `train`.
    """
    reading = build_options(DataOptions, data_flags, "cross_validate")
    plan = make_plan(
        reading, target is not None,
        method=method, options=options, seed=seed, mask=mask, typography=typography,
        pool_corpora=pool_corpora, adapt=adapt, target_mix=target_mix,
    )  # fmt: skip
    folder, overwrite = _new_folder(out, METRICS, overwrite, resume)
    with caching_texts(keep=folder is not None):
        documents, more = load_with_extra(data, extra, calibrate_on, reading, "cv", plan)
        unlabelled = adapting.load_target(target, reading)
    if folds_file is None:
        documents, fold_of = make_folds(documents, folds, plan.seed)
    else:
        documents, fold_of = read_folds(documents, Path(folds_file).expanduser())
    only = [] if fold is None else [*map(int, fold if isinstance(fold, Iterable) else [fold])]
    return folded.cross_validate(
        documents,
        fold_of,
        plan,
        folder,
        unlabelled,
        extra=more,
        only=only,
        resume=resume,
        overwrite=overwrite,
    )


def evaluate(
    model: Identifier | Folder,
    data: Data,
    *,
    mask: bool = False,
    target: Data | None = None,
    adapt: Mode | None = None,
    target_mix: Mapping[str, float] | None = None,
    out: Folder | None = None,
    overwrite: bool = False,
    **data_flags: Any,
) -> Result:
    """Measure a model, or one that `Identifier.from_pretrained` can load, on labelled data.

    Texts and writers that the model has seen are left out and counted.
    `mask` also measures with names and places hidden, and a large language model only so.
    `target`, `adapt` and `target_mix` adapt a copy of the model first: to `target`, or else to the texts
    of `data` without their labels.
    """
    from nativelang.dataset_scripts.prepare.pipeline import about_protocol

    if not isinstance(model, Identifier | str | os.PathLike):
        raise InputError(f"A {type(model).__name__} is no trained model. Call evaluate(train(...), data).")
    accepted = build_options(DataOptions, data_flags, "evaluate").accept_licence
    identifier = (
        model if isinstance(model, Identifier) else Identifier.from_pretrained(model, accept_licence=accepted)
    )
    if mask and identifier.destinations:
        identifier = identifier.masking()
    cleaning = identifier.preprocessing.cleaning
    reading = build_options(DataOptions, {"cleaning": cleaning} | data_flags, "evaluate")
    if reading.cleaning != cleaning:
        raise InputError(f"The model cleans its texts with the preset {cleaning}. Leave --cleaning out.")
    adaptation = Adaptation(adapt or "shift", None if target_mix is None else dict(target_mix))
    folder, _ = _new_folder(out, METRICS, overwrite)
    with caching_texts(keep=folder is not None):
        documents, prepared = load_with_rest(data, reading, "evaluate")
    documents, details = held_out.leave_out_seen(identifier, documents, prepared)
    identifier = identifier.among(column(documents, "label"))
    if target is not None or adapt or adaptation.mix:
        identifier = replace(identifier, training=dict(identifier.training))
        adapting.adapt(identifier, adapting.load_target(target, reading) or documents, adaptation)
    details["splits"] = about_protocol(reading) if reading.protocol else None
    result = held_out.evaluate(identifier, documents, mask, **details)
    if folder:
        result.save(folder, overwrite=overwrite)
    return result


def _names(systems: Sequence[Any]) -> list[str]:
    """By method or path. Those that are alike are told apart by their places."""
    places, names = ["first", "second", *(f"no. {number + 1}" for number in range(2, len(systems)))], []
    for system, place in zip(systems, places, strict=True):
        name = system.metrics["details"]["method"] if isinstance(system, Result) else system
        names.append(str(name) if isinstance(name, str | os.PathLike) else f"the {place} table")
    pairs = zip(names, places, strict=True)
    return [f"{name} ({place})" if names.count(name) > 1 else name for name, place in pairs]


def compare(first: Result | Data, second: Result | Data, *more: Result | Data) -> Comparison:
    """Test which systems beat which on the same documents, paired over authors.

    Each is a result, a results folder, a score file, or a table with ids and either a column of scores
    per L1 or plain labels under `prediction`.
    """
    systems = [first, second, *more]
    tables = [each.table if isinstance(each, Result) else load_scores(each, answers=True) for each in systems]
    compared = comparison.compare(*tables, names=_names(systems))
    return Comparison({"format_version": comparison.FORMAT_VERSION, **compared})


def run(
    recipe: Folder | Mapping[str, Any],
    data: Mapping[str, Data] | Sequence[str],
    *,
    out: Folder | None = None,
    work: Folder | None = None,
    overwrite: bool = False,
    seed: int | None = None,
    row: str | Sequence[str] = (),
    column: str | Sequence[str] = (),
    protocol: Literal["published", "leak-free", "both"] = "both",
    checkpoint: Mapping[str, str] | None = None,
    smoke: bool = False,
    accept_licence: bool = False,
) -> "DataFrame":
    """Run a recipe, given as its file or as a dict of its keys, and return the content of table.csv.

    `data` has the data for each name that the recipe uses. With `out`, the tables, the plot and the
    scores are saved there, and the same call goes on after an interruption.
    """
    from pandas import DataFrame

    from nativelang.recipes import runner, tables

    rows, columns = ([names] if isinstance(names, str) else names for names in (row, column))
    chosen = runner.choose(
        recipe if isinstance(recipe, Mapping) else Path(recipe).expanduser(),
        seed=seed, row=rows, column=columns, protocol=protocol, checkpoint=checkpoint or {}, smoke=smoke,
    )  # fmt: skip
    with TemporaryDirectory() as scratch, caching_texts(keep=out is not None):
        folder = Path(out or Path(scratch, "table")).expanduser()
        kept = Path(work or work_folder(folder)).expanduser()
        results = runner.run(
            chosen, runner.prepare(chosen, data, kept, accept_licence), folder, kept, overwrite
        )
    runner.check_results(results)
    return DataFrame(tables.records(chosen, results))
