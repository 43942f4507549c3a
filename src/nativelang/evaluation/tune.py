"""Search a method's options with Optuna, scored on held-out training authors."""

import gc
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from nativelang.core.documents import Documents, data_digests
from nativelang.core.errors import Diverged, InputError
from nativelang.core.progress import is_main_process, log, wait_for_everyone, world_size
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import fit, may_hold_out
from nativelang.metrics.summary import outcomes, quick_metrics
from nativelang.storage.files import new_folder, write_json
from nativelang.storage.resuming import start_run

Space = dict[str, BaseDistribution]

FORMAT_VERSION = 1
RESULT = "tuning.json"
# Early trials are neither pruned nor modelled: there is nothing to compare them with yet.
_FREE_TRIALS = 3
_STUDY = "study.log"
_EARLIER = "scores_before_resuming"
_OUTCOMES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned"}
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


def _score_trial(
    documents: Documents, plan: Plan, target: Documents | None, work_dir: Path, trial: optuna.Trial | None
) -> float | None:
    """One trial's macro F1, or None if it is pruned. Only the main process has the `trial`."""
    scores = list(trial.user_attrs.get(_EARLIER, [])) if trial else []

    def watch(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
        figures = quick_metrics(truth, predicted)
        scores.append(figures["macro_f1"])
        if trial:
            trial.report(scores[-1], len(scores))
        if agreed(trial is not None and trial.should_prune()):
            raise optuna.TrialPruned
        return figures

    if trial:
        for epoch, score in enumerate(scores, 1):
            trial.report(score, epoch)
    held_out = None
    try:
        if may_hold_out(documents, plan):
            held_out = fit(documents, plan, target, work_dir, resume=True, metrics=watch).history.scores
    except (optuna.TrialPruned, Diverged) as reason:
        log.info("The trial is pruned: it %s.", "diverged" if str(reason) else "lags the others")
        return None
    if held_out is None:
        raise InputError(
            "No author is held out to score the trials. Add writers for each L1, "
            "and keep validation_share above 0."
        )
    truth, predicted, _ = outcomes(held_out)
    log.info("The trial has macro F1 %.3f.", score := quick_metrics(truth, predicted)["macro_f1"])
    return score


def _open_study(path: Path) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    path.parent.mkdir(parents=True, exist_ok=True)
    study = optuna.create_study(
        study_name="nativelang",
        storage=JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path)))),
        direction="maximize",
        pruner=optuna.pruners.MedianPruner(n_startup_trials=_FREE_TRIALS, n_warmup_steps=2),
        load_if_exists=True,
    )
    # A trial that was cut short is run again, and finds its checkpoints where it left them.
    for trial in study.get_trials(states=[TrialState.RUNNING]):
        study.tell(trial.number, state=TrialState.FAIL)
        scores = [score for _, score in sorted(trial.intermediate_values.items())]
        study.enqueue_trial(trial.params, user_attrs={_EARLIER: scores})
    return study


@contextmanager
def _main_study(scratch: Path) -> Iterator[optuna.Study | None]:
    """The study, on the main process. If it fails with nothing done, it leaves nothing to resume."""
    study = _open_study(scratch / _STUDY) if is_main_process() else None
    try:
        yield study
    except BaseException:
        if study and not _finished(study) and not any(path.is_file() for path in scratch.glob("*/**/*")):
            (scratch / _STUDY).unlink()
        raise


def _finished(study: optuna.Study) -> list[dict[str, Any]]:
    return [
        {
            "values": trial.params,
            "outcome": _OUTCOMES[trial.state],
            "macro_f1": trial.value if trial.state == TrialState.COMPLETE else None,
        }
        for trial in study.get_trials(states=list(_OUTCOMES))
    ]


def _ask(study: optuna.Study, space: Space, seed: int, number: int) -> optuna.Trial:
    # One seed for the whole study would, after a resume, propose the first trials again.
    seed = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
    study.sampler = optuna.samplers.TPESampler(n_startup_trials=2 * _FREE_TRIALS, seed=seed)
    return study.ask(space)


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
    with start_run(out, RESULT, settings, resume, overwrite) as scratch, _main_study(scratch) as study:
        if done := agreed(len(_finished(study)) if study else 0):
            log.info("Resuming the study after %d trial(s).", done)
        for number in range(done, trials):
            trial, work_dir = study and _ask(study, space, plan.seed, number), scratch / f"trial-{number}"
            values: dict[str, Any] = agreed(trial.params if trial else {})
            log.info("Trial %d of %d: %s", number + 1, trials, describe_values(values))
            # A shift to the target would be wrong for the held-out training authors.
            tried = replace(plan.with_options(**values), adapt="none", target_mix=None)
            score = _score_trial(documents, tried, target, work_dir, trial)
            gc.collect()  # the trial's Trainer is a cycle, whose model and optimiser would stay on the GPU
            wait_for_everyone()
            if study:
                study.tell(trial, score, TrialState.PRUNED if score is None else TrialState.COMPLETE)
                shutil.rmtree(work_dir, ignore_errors=True)
        history = agreed(_finished(study) if study else [])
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
