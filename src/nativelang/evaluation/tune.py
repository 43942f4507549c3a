"""Search a method's options with Optuna, scored on held-out training authors."""

import gc
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from nativelang.core import Documents, InputError, is_main_process, log
from nativelang.core.documents import data_digests
from nativelang.core.errors import Diverged
from nativelang.core.progress import wait_for_everyone, world_size
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import fit, may_hold_out
from nativelang.metrics.summary import outcomes, quick_metrics
from nativelang.storage.files import new_folder, read_json, write_json
from nativelang.storage.resuming import start_run

Space = dict[str, BaseDistribution]

FORMAT_VERSION = 1
RESULT = "tuning.json"
# Early trials are neither pruned nor modelled: there is nothing to compare them with yet.
_FREE_TRIALS = 3
_PROGRESS = "trials.json"
# A method is searched over those of these options that it has.
_DEFAULT_RANGES = {
    "learning_rate": "1e-5:1e-3",
    "epochs": "2:8",
    "batch_size": "8,16,32",
    "penalty": "0.01:10",
}


def agreed(value: Any) -> Any:
    """The main process's `value`, on every process of a launch. A single process needs no torch."""
    if world_size() == 1:
        return value
    from nativelang.trainers.hardware import from_main_process

    return from_main_process(value)


def _distribution(plan: Plan, name: str, text: str) -> BaseDistribution:
    """`A,B,C` is a choice. `LOW:HIGH` is a range, on a log scale if it spans a factor of ten."""
    parts = [part.strip() for part in text.split(":" if ":" in text else ",")]
    values = [getattr(plan.with_options(**{name: part}).method_options, name) for part in parts]
    if ":" not in text:
        # A list, such as a stack's members, stays as typed: neither a study nor --set takes a tuple.
        return CategoricalDistribution(parts if isinstance(values[0], tuple) else values)
    if len(values) != 2 or any(type(value) not in (int, float) for value in values) or values[0] > values[1]:
        raise InputError(f"--range {name}={text} is not a range. Write LOW:HIGH, or choices as A,B,C.")
    low, high = values
    is_log = low > 0 and high >= 10 * low
    # Epochs may be fractional, but whole bounds ask for whole epochs.
    if isinstance(low, int) or (name == "epochs" and low.is_integer() and high.is_integer()):
        return IntDistribution(int(low), int(high), log=is_log)
    return FloatDistribution(low, high, log=is_log)


def _check_together(plan: Plan, space: Space) -> None:
    """Values that exclude each other would stop the study at some late trial, and at every resume."""
    ends = {
        name: own.choices if isinstance(own, CategoricalDistribution) else (own.low, own.high)
        for name, own in space.items()
    }
    for first, second in combinations(space, 2):
        for one, other in product(ends[first], ends[second]):
            plan.with_options(**{first: one, second: other})


def search_space(plan: Plan, ranges: Sequence[str] = ()) -> Space:
    """The default ranges, less the options that the plan fixes, with `KEY=RANGE` settings on top."""
    known = vars(plan.method_options)
    fixed = {name.replace("-", "_") for name in plan.options}
    chosen = {name: text for name, text in _DEFAULT_RANGES.items() if name in known and name not in fixed}
    for setting in ranges:
        name, _, text = setting.partition("=")
        name = name.strip().replace("-", "_")
        if name in fixed:
            raise InputError(f"Option {name} has both --set and --range. Drop one of them.")
        if name == "validation_share":
            raise InputError(
                "Trials can only be compared on the same authors. Drop --range validation_share."
            )
        chosen[name] = text
    if not chosen:
        raise InputError(f"Nothing is left to tune in method {plan.method_name}. Add --range KEY=LOW:HIGH.")
    space = {name: _distribution(plan, name, text) for name, text in chosen.items()}
    _check_together(plan, space)
    return space


def describe_values(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in values.items())


def _ask(finished: Sequence[Mapping[str, Any]], space: Space, seed: int) -> optuna.Trial:
    """The next trial. It follows from these alone, so a resumed run and every process get the same one."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seed = int(np.random.SeedSequence([seed, len(finished)]).generate_state(1)[0])
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(n_startup_trials=2 * _FREE_TRIALS, seed=seed),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=_FREE_TRIALS, n_warmup_steps=2),
    )
    for trial in finished:
        state, by_epoch = TrialState[trial["outcome"].upper()], dict(enumerate(trial["by_epoch"], 1))
        ending = {"state": state, "value": trial["macro_f1"], "intermediate_values": by_epoch}
        study.add_trial(optuna.create_trial(params=trial["values"], distributions=space, **ending))
    return study.ask(space)


def _remembered(folder: Path) -> list[Any]:
    """The list that `_remember` last wrote there, on every process."""
    path = folder / _PROGRESS
    return agreed(read_json(path, FORMAT_VERSION)["done"] if is_main_process() and path.exists() else [])


def _remember(done: list[Any], folder: Path) -> None:
    if is_main_process():
        write_json(folder / _PROGRESS, {"done": done}, FORMAT_VERSION)


def _run_trial(
    documents: Documents, plan: Plan, target: Documents | None, work_dir: Path, trial: optuna.Trial
) -> dict[str, Any]:
    """Train, or go on from a checkpoint. Returns the trial's entry in the result."""
    by_epoch, held_out = _remembered(work_dir), None
    entry = {"values": trial.params, "outcome": "pruned", "macro_f1": None, "by_epoch": by_epoch}

    def watch(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
        figures = quick_metrics(truth, predicted)
        by_epoch.append(figures["macro_f1"])
        _remember(by_epoch, work_dir)
        trial.report(by_epoch[-1], len(by_epoch))
        if trial.should_prune():
            raise optuna.TrialPruned
        return figures

    for epoch, score in enumerate(by_epoch, 1):
        trial.report(score, epoch)
    # A shift to the target would be wrong for the held-out training authors.
    plan = replace(plan.with_options(**trial.params), adapt="none", target_mix=None)
    try:
        if may_hold_out(documents, plan):
            held_out = fit(documents, plan, target, work_dir, resume=True, metrics=watch).history.scores
    except (optuna.TrialPruned, Diverged) as reason:
        log.info("The trial is pruned: it %s.", "diverged" if str(reason) else "lags the others")
        return entry
    if held_out is None:
        raise InputError(
            "No author is held out to score the trials. Add writers for each L1, "
            "and keep validation_share above 0."
        )
    truth, predicted, _ = outcomes(held_out)
    log.info("The trial has macro F1 %.3f.", score := quick_metrics(truth, predicted)["macro_f1"])
    return entry | {"outcome": "complete", "macro_f1": score}


def tune(
    documents: Documents,
    plan: Plan,
    space: Space,
    trials: int,
    out: Path,
    target: Documents | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Run the study until it has `trials` trials, write its result into `out`, and return that."""
    settings = plan.settings() | {"space": {name: repr(values) for name, values in space.items()}}
    settings["data"] = data_digests(documents, target)
    with start_run(out, RESULT, settings, resume, overwrite) as scratch:
        if history := _remembered(scratch):
            log.info("Resuming the study after %d trial(s).", len(history))
        for number in range(len(history), trials):
            trial, work_dir = _ask(history, space, plan.seed), scratch / f"trial-{number}"
            log.info("Trial %d of %d: %s", number + 1, trials, describe_values(trial.params))
            history.append(agreed(_run_trial(documents, plan, target, work_dir, trial)))
            gc.collect()  # the trial's Trainer is a cycle, whose model and optimiser would stay on the GPU
            wait_for_everyone()
            _remember(history, scratch)
            shutil.rmtree(work_dir, ignore_errors=True)
        complete = [trial for trial in history if trial["outcome"] == "complete"]
        if not complete:
            raise InputError(
                "Every trial diverged. Search lower rates, with --range learning_rate=LOW:HIGH --overwrite."
            )
        best = max(complete, key=lambda trial: trial["macro_f1"])
        result = {
            "method": plan.method_name,
            "best_options": {**plan.options, **best["values"]},
            "best_macro_f1": best["macro_f1"],
            "seed": plan.seed,
            "trials": history,
        }
        if is_main_process():
            with new_folder(out, overwrite, RESULT) as folder:
                write_json(folder / RESULT, result, FORMAT_VERSION)
        wait_for_everyone()
    return result
