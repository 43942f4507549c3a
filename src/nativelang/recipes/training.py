"""Train a cell's system on one split, and keep its test scores in the work folder.

Scores are named by a digest of everything that decides them. So a restart skips what is finished, cells
that need the same model share it, and changed data, settings or code are trained anew. The scores of a
stack's members are kept in the same way.
"""

import json
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from datasets import Dataset, concatenate_datasets

from nativelang.core import column, is_main_process
from nativelang.core.documents import data_digest, data_digests
from nativelang.core.options import checkpoints
from nativelang.core.progress import wait_for_everyone, world_size
from nativelang.core.version import library_versions
from nativelang.dataset_scripts.cache import files_digest, package_digest
from nativelang.evaluation import tune
from nativelang.evaluation.cross_validate import fit_and_score
from nativelang.evaluation.tune import agreed
from nativelang.fitting.calibrate import calibration_sample
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import check_corpora, fit
from nativelang.methods.contract import Context
from nativelang.metrics.score_files import write_scores
from nativelang.recipes.cells import System
from nativelang.recipes.corpora import Split
from nativelang.stacking.ensemble.held_out import NEVER, MemberJob, Trained, train_member
from nativelang.stacking.ensemble.members import own_code
from nativelang.storage.files import new_file, read_json
from nativelang.storage.resuming import digest
from nativelang.text.preprocessing import Preprocessing


def _work_name(options: Any, *inputs: Any) -> str:
    """A digest of the inputs, the code, and any local checkpoints, whose weights may change."""
    folders = filter(Path.is_dir, (Path(name).expanduser() for name in sorted(checkpoints(options))))
    weights = [files_digest(sorted(filter(Path.is_file, folder.iterdir()))) for folder in folders]
    return digest([package_digest(), weights, *inputs])


@dataclass(frozen=True)
class Draw:
    """One system on one split."""

    system: System
    split: Split
    work: Path

    @cached_property
    def model_name(self) -> str:
        """Equal for draws that train the same model."""
        data = [part and part.digest for part in (self.split.train, self.split.target, self.split.extra)]
        return _work_name(self.system.options, self.system.describe(), data)

    @property
    def score_file(self) -> Path:
        return self.work / "scores" / f"{self.model_name}-{self.split.test.digest[:16]}.parquet"


def train_and_score(draws: Sequence[Draw]) -> None:
    """Train the model that these draws share, or go on from a checkpoint, and write their score files."""
    first, started = draws[0], time.process_time()
    split, scratch = first.split, first.work / "unfinished" / first.model_name
    plan, searched = _final_plan(first, scratch)
    train, target = split.train.documents, split.target and split.target.documents
    tests = [draw.split.test.documents for draw in draws]
    check_corpora(train, plan)
    members = MemberStore(first.work / "members", plan.preprocessing, tests)
    store = members if target is None else None  # a target may change the members themselves
    learn = partial(fit, train, plan, target, scratch / "fit", True, extra=split.extra, member_store=store)
    scored = fit_and_score(learn, tests)
    details = {
        "devices": world_size(),
        "cpu_seconds": round(time.process_time() - started + members.seconds_saved, 1),
        "versions": members.versions | library_versions(),
    }
    wait_for_everyone()
    if is_main_process():
        for draw, scores in zip(draws, scored, strict=True):
            write_scores(replace(scores, details=details | searched), draw.score_file)
        shutil.rmtree(scratch, ignore_errors=True)


def _final_plan(draw: Draw, scratch: Path) -> tuple[Plan, dict[str, Any]]:
    """The plan after continued training and the search, and what the search found."""
    system, split = draw.system, draw.split
    if system.pretrain:
        system = replace(system, plan=system.plan.with_options(model=str(_pretrained(draw))))
    if not system.search:
        return system.plan, {}
    plan, out = system.unsearched(), scratch / "search"
    if not agreed((out / tune.RESULT).exists()):
        space, target = tune.search_space(plan, system.search), split.target and split.target.documents
        tune.tune(split.train.documents, plan, space, system.trials, out, target, resume=True)
    result = read_json(out / tune.RESULT, tune.FORMAT_VERSION)
    chosen = {key: value for key, value in result["best_options"].items() if key not in plan.options}
    return replace(plan, options=result["best_options"]), {"chosen": chosen, "trials": result["trials"]}


def _pretrained(draw: Draw) -> Path:
    """The checkpoint after masked-LM training on the training side and the target, and no other text."""
    from nativelang.fitting.masked_lm import RECORD, train_masked_lm

    options, seed = draw.system.pretrain, draw.system.plan.seed
    assert options is not None
    sides = [side for side in (draw.split.train, draw.split.target) if side]
    out = draw.work / "checkpoints" / _work_name(options, asdict(options), seed, [s.digest for s in sides])
    if not agreed((out / RECORD).exists()):
        documents = concatenate_datasets([side.documents for side in sides])
        train_masked_lm(documents, options, Context(seed), out, resume=True)
    return out


class StoredMember:
    """Answers as a trained member does. The member is trained only for a text whose scores are not kept."""

    def __init__(self, job: MemberJob, path: Path) -> None:
        self._job, self._path = job, path
        self._trained: Trained | None = None
        self._scores: dict[str, np.ndarray] = {}
        self.cost: dict[str, Any] = {}  # the time and the libraries of the run that trained it
        # An .npz file has checksums, and damaged scores are made again.
        with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as kept:
            self._scores = dict(zip(kept["keys"].tolist(), kept["scores"], strict=True))
            self.cost = json.loads(kept["cost"].item())

    def _look_up(self, texts: Sequence[str], rows: np.ndarray, score: Callable) -> np.ndarray:
        keys = [digest(pair) for pair in zip(texts, rows.tolist(), strict=True)]
        if new := {key: place for place, key in enumerate(keys) if key not in self._scores}:
            self._trained = self._trained or train_member(self._job)
            scores = score(self._trained, [texts[place] for place in new.values()], rows[[*new.values()]])
            self._scores.update(zip(new, scores, strict=True))
        return np.reshape([self._scores[key] for key in keys], (len(keys), len(self._job.labels)))

    def score(self, texts: Sequence[str]) -> np.ndarray:
        return self._look_up(texts, np.full(len(texts), NEVER), lambda member, new, _: member.score(new))

    def held_out(self, texts: Sequence[str], rows: np.ndarray) -> np.ndarray:
        return self._look_up(texts, rows, Trained.held_out)

    def keep(self, seconds: float) -> None:
        """Write down the scores of a member that had to be trained, and free its models."""
        if self._trained is None:
            return
        self._trained, self.cost = None, {"cpu_seconds": seconds, "versions": library_versions()}
        keys, scores = zip(*self._scores.items(), strict=True)
        wait_for_everyone()  # every process has looked at the file before it changes
        if is_main_process():
            with new_file(self._path) as partial_file, partial_file.open("wb") as file:
                np.savez(file, keys=keys, scores=scores, cost=json.dumps(self.cost))
        wait_for_everyone()


@dataclass
class MemberStore:
    """`Context.member_store` for a stack that will be tested on `tests`.

    Each member is at once asked all that the stack will ask of it. So one member is in memory at a
    time, and a restart loses only that one.
    """

    folder: Path
    steps: Preprocessing
    tests: Sequence[Dataset]
    seconds_saved: float = 0
    versions: dict[str, str] = field(default_factory=dict)

    @cached_property
    def _test_texts(self) -> list[str]:
        return [self.steps(text) for test in self.tests for text in column(test, "text")]

    def __call__(self, job: MemberJob) -> StoredMember:
        started, seed, validation = time.process_time(), job.context.seed, job.validation
        member = str(replace(job.member, input="raw"))  # only the meta-classifier reads `input`
        context = [job.context.genres, *data_digests(job.context.background, job.context.extra)]
        data = [data_digest(job.train), job.folds.tolist(), *context]
        code = own_code(job.member.method, job.member.options)
        name = _work_name(job.member.options, member, seed, self.steps.typography, data, code)
        stored = StoredMember(job, self.folder / f"{name}.npz")
        if len(job.rows):
            stored.held_out(column(job.train.select(job.rows), "text"), job.rows)
            sample = calibration_sample(job.train, job.rows, seed)
            stored.held_out(sample.texts, sample.rows)
        else:
            stored.score(column(job.train, "text"))
        if validation is None:
            stored.score(self._test_texts)
        else:
            stored.score(calibration_sample(validation, np.arange(len(validation)), seed).texts)
        stored.keep(spent := time.process_time() - started)
        self.seconds_saved += stored.cost["cpu_seconds"] - spent
        self.versions |= stored.cost["versions"]
        return stored
