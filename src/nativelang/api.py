"""Training and measuring from Python. The commands of the same names are shells over these functions.

A keyword is the command's flag, with underscores. `data_flags` are the fields of `DataOptions`,
and `settings` are those and the fields of `Plan`.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

from nativelang.answers.shift import Adaptation, Mode
from nativelang.core import InputError, column, suggest
from nativelang.core.extras import naming_extras
from nativelang.core.options import build_options, describe_options
from nativelang.dataset_scripts.load import Data, DataOptions, load_documents, load_with_rest
from nativelang.evaluation.cross_validate import cross_validate as run_folds
from nativelang.evaluation.evaluate import leave_out_seen, measure_model
from nativelang.evaluation.results import METRICS, Comparison, Result
from nativelang.fitting.adapt import adapt as adapt_model
from nativelang.fitting.adapt import load_target
from nativelang.fitting.extra import load_with_extra
from nativelang.fitting.plan import PLAN_KEYS, Plan, make_plan
from nativelang.fitting.train import train as train_model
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
from nativelang.trainers.options import NeuralOptions

if TYPE_CHECKING:
    from pandas import DataFrame

Folder = str | os.PathLike[str]
_TRIALS = 20


def _new_folder(
    out: Folder | None, marker: str, overwrite: bool, resume: bool = False
) -> tuple[Path | None, bool]:
    """The folder, and whether to replace it. An unwritable one is refused before any data is read."""
    if out is None:
        return None, overwrite
    return (folder := Path(out).expanduser()), check_run(folder, marker, resume, overwrite)


def _read_settings(function: str, has_target: bool, **settings: Any) -> tuple[DataOptions, Plan]:
    known = [*PLAN_KEYS, *describe_options(DataOptions)]
    if unknown := [name for name in settings if name not in known]:
        raise InputError(f"{function} has no option {unknown[0]!r}. {suggest(unknown[0], known)}")
    of_plan = {key: settings.pop(key) for key in PLAN_KEYS if key in settings}
    data_options = build_options(DataOptions, settings, function)
    return data_options, make_plan(data_options, has_target, **of_plan)


@naming_extras()
def train(
    data: Data,
    method: Any = DEFAULT_METHOD,
    *,
    extra: Data | None = None,
    calibrate_on: Data | None = None,
    target: Data | None = None,
    out: Folder | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> Identifier:
    """Train a model, and calibrate it on held-out authors.

    Args:
        data: A path, `corpus:PATH`, a DataFrame, a Dataset or a list of dicts.
        method: A method's name, `module:name`, or a scikit-learn estimator that takes texts.
        extra: More training data, or a list of such, that is never tested on and may have other L1s.
        calibrate_on: Labelled real texts by other writers, on which the probabilities are set.
        target: Unlabelled data to adapt to.
        out: The folder for the model. Without it, nothing is saved.
        resume: Go on with the interrupted run in `out`.
        overwrite: Replace an earlier result in `out`.
        **settings: Training flags such as `seed`, data flags, and `options`, a dict of the method's own.

    Returns:
        The trained model.

    Example:
        >>> model = train("essays.xlsx", "svm", mask=True, min_authors=20)
    """
    data_options, plan = _read_settings("train", target is not None, method=method, **settings)
    folder, overwrite = _new_folder(out, MANIFEST, overwrite, resume)
    if folder:
        check_savable(plan.method_name, plan.method_options)
        check_no_examples(plan.method_options)
    with caching_texts(keep=folder is not None):
        documents, more, _ = load_with_extra(data, extra, calibrate_on, data_options, "train", plan)
        unlabelled = load_target(target, data_options)
    return train_model(documents, plan, folder, unlabelled, extra=more, resume=resume, overwrite=overwrite)


@naming_extras()
def cross_validate(
    data: Data,
    method: Any = DEFAULT_METHOD,
    *,
    folds: int = 5,
    folds_file: Folder | None = None,
    fold: int | Iterable[int] | None = None,
    extra: Data | None = None,
    calibrate_on: Data | None = None,
    target: Data | None = None,
    out: Folder | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> Result:
    """Measure a method on folds that keep each author on one side. The other arguments are `train`'s.

    Args:
        folds: How many. The same data, number and seed give the same folds to every method.
        folds_file: The folds.json of an earlier run, whose folds are used instead.
        fold: The only fold or folds to run, from 0.

    Returns:
        The metrics, and the scores of every text.

    Example:
        >>> cross_validate("essays.xlsx", folds=10).metrics["accuracy"]
    """
    data_options, plan = _read_settings("cross_validate", target is not None, method=method, **settings)
    folder, overwrite = _new_folder(out, METRICS, overwrite, resume)
    with caching_texts(keep=folder is not None):
        documents, more, labels_read = load_with_extra(data, extra, calibrate_on, data_options, "cv", plan)
        unlabelled = load_target(target, data_options)
    if folds_file is None:
        documents, fold_of = make_folds(documents, folds, plan.seed)
    else:
        documents, fold_of = read_folds(documents, Path(folds_file).expanduser())
    only = [] if fold is None else [*map(int, fold if isinstance(fold, Iterable) else [fold])]
    return run_folds(
        documents,
        fold_of,
        plan,
        folder,
        unlabelled,
        extra=more,
        only=only,
        removed_labels=sorted(set(labels_read) - set(column(documents, "label"))),
        resume=resume,
        overwrite=overwrite,
    )


@caching_texts(keep=True)
@naming_extras()
def tune(
    data: Data,
    method: Any = None,
    *,
    out: Folder,
    ranges: Sequence[str] = (),
    trials: int | None = None,
    target: Data | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Search a method's options on held-out training authors. The other arguments are `train`'s.

    Args:
        method: By default `classifier` if the options name a checkpoint, and otherwise `ngram`.
        ranges: What to search, each as `KEY=LOW:HIGH` or `KEY=A,B,C`.
        trials: How many, by default 20.

    Returns:
        The content of tuning.json.

    Example:
        >>> tune("essays.xlsx", ranges=["penalty=0.1:10"], out="runs/tuning")["best_options"]
    """
    from nativelang.evaluation import tune as search

    has_checkpoint = "model" in (settings.get("options") or {})
    method = method or ("classifier" if has_checkpoint else DEFAULT_METHOD)
    data_options, plan = _read_settings("tune", target is not None, method=method, **settings)
    if isinstance(plan.method_options, NeuralOptions) and not (trials or has_checkpoint):
        raise InputError(
            f"Each of {_TRIALS} trials would fine-tune {plan.method_options.model}, which can take hours. "
            "Choose a checkpoint with --model, or the number of trials with --trials."
        )
    space, folder = search.search_space(plan, ranges), Path(out).expanduser()
    overwrite = check_run(folder, search.RESULT, resume, overwrite)
    documents, unlabelled = load_documents(data, data_options, "train"), load_target(target, data_options)
    return search.tune(
        documents, plan, space, trials or _TRIALS, folder, unlabelled, resume=resume, overwrite=overwrite
    )


@naming_extras()
def evaluate(
    model: Identifier | Folder,
    data: Data,
    *,
    mask: bool = False,
    allow_code: str | Sequence[str] = (),
    target: Data | None = None,
    adapt: Mode | None = None,
    target_mix: Mapping[str, float] | None = None,
    out: Folder | None = None,
    overwrite: bool = False,
    **data_flags: Any,
) -> Result:
    """Measure a model on labelled data. Texts and writers that it has seen are left out, and counted.

    Args:
        model: An `Identifier`, or whatever `Identifier.from_pretrained` can load.
        mask: Also measure with names and places hidden. A large language model is measured only so.
        allow_code: The modules whose code the model may run.
        target: Unlabelled data to adapt a copy of the model to. With only `adapt` or `target_mix`,
            it adapts to the texts of `data`. The other arguments are `train`'s.

    Returns:
        The metrics, and the scores of every text.

    Example:
        >>> evaluate("learner", "essays.xlsx").metrics["accuracy"]
    """
    from nativelang.dataset_scripts.prepare.pipeline import about_protocol

    if not isinstance(model, Identifier | str | os.PathLike):
        raise InputError(f"A {type(model).__name__} is no trained model. Call evaluate(train(...), data).")
    accepted = build_options(DataOptions, data_flags, "evaluate").accept_licence
    load = partial(Identifier.from_pretrained, accept_licence=accepted, allow_code=allow_code)
    identifier = model if isinstance(model, Identifier) else load(model)
    if mask and identifier.destinations:
        identifier = identifier.masking()
    cleaning = identifier.preprocessing.cleaning
    data_options = build_options(DataOptions, {"cleaning": cleaning} | data_flags, "evaluate")
    if data_options.cleaning != cleaning:
        raise InputError(f"The model cleans its texts with the preset {cleaning}. Leave --cleaning out.")
    adaptation = build_options(Adaptation, {"mode": adapt or "shift", "mix": target_mix}, "evaluate")
    folder, _ = _new_folder(out, METRICS, overwrite)
    with caching_texts(keep=folder is not None):
        documents, prepared = load_with_rest(data, data_options, "evaluate")
    documents, details = leave_out_seen(identifier, documents, prepared)
    identifier = identifier.with_candidates(column(documents, "label"))
    if target is not None or adapt or adaptation.mix:
        identifier = adapt_model(identifier, load_target(target, data_options) or documents, adaptation)
    details["splits"] = about_protocol(data_options) if data_options.protocol else None
    result = measure_model(identifier, documents, mask, **details)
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


@naming_extras()
def compare(first: Result | Data, second: Result | Data, *more: Result | Data) -> Comparison:
    """Test which systems beat which on the same documents, paired over authors.

    Args:
        first: A result, a results folder, a score file, or a table with ids and either a column of
            scores per L1 or plain labels under `prediction`. So are `second` and any `more`.

    Returns:
        Each system's figures, and a test of each pair.

    Example:
        >>> compare(cross_validate("essays.xlsx"), "runs/svm-cv").metrics["pairs"]
    """
    systems = [first, second, *more]
    tables = [each.table if isinstance(each, Result) else load_scores(each, answers=True) for each in systems]
    compared = comparison.compare(*tables, names=_names(systems))
    return Comparison({"format_version": comparison.FORMAT_VERSION, **compared})


@naming_extras()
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
    check: bool = False,
    show: Callable[[str], object] | None = None,
) -> "DataFrame":
    """Run a recipe. The keywords that are not described here are the flags of `nativelang run`.

    Args:
        recipe: Its file, or a dict of its keys.
        data: The data for each name that the recipe uses.
        out: The folder for the tables, the plot and the scores. With it, an interrupted call goes on.
        show: A function such as `print`, which is given the report for a person.

    Returns:
        The content of table.csv. With `check`, nothing is trained and it is empty.

    Example:
        >>> run("recipes/fce/best.yaml", {"fce": "~/data/fce"}, smoke=True)
    """
    from pandas import DataFrame

    from nativelang.recipes import runner, tables
    from nativelang.recipes.recipe import as_smoke_run, read_recipe, select, with_checkpoints
    from nativelang.recipes.results import results_frame

    rows, columns = ([names] if isinstance(names, str) else names for names in (row, column))
    chosen = read_recipe(recipe if isinstance(recipe, Mapping) else Path(recipe).expanduser(), seed)
    chosen = with_checkpoints(select(chosen, rows, columns, protocol), dict(checkpoint or {}))
    chosen = as_smoke_run(chosen) if smoke else chosen
    with TemporaryDirectory() as scratch, caching_texts(keep=out is not None):
        folder = Path(out or Path(scratch, "table")).expanduser()
        kept = Path(work or work_folder(folder)).expanduser()
        cells = runner.prepare(chosen, data, kept, accept_licence)
        if check:
            report = runner.check_report(cells)
            if show:
                show(report)
            return DataFrame()
        results = runner.run(chosen, cells, folder, kept, overwrite)
    if not results:  # only the main process of a launch has them
        return DataFrame()
    if show:
        show(tables.table_file("table.md", chosen, results))
    if show and out:
        show(f"The tables, the plot and the scores are in {out}.")
    runner.check_results(results)
    return results_frame(chosen, results)
