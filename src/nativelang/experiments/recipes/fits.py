"""The unit of work: one system, trained once on one training side, and scored on its test sides.

A fit's scores are kept under a digest of everything that decides them. So a restart skips what is
finished, cells that train the same model share it, and changed data or settings are never mistaken
for finished ones.
"""

from __future__ import annotations

import hashlib
import json
import shutil
import time
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset, concatenate_datasets

from nativelang.core.documents import batches, column
from nativelang.core.method import Context
from nativelang.core.processes import is_main_process, wait_for_everyone, world_size
from nativelang.core.scores.table import Origin, ScoreTable, describe_rows, read_scores, write_scores
from nativelang.core.storage.files import read_json
from nativelang.core.version import VERSION, library_versions
from nativelang.dataset_scripts.cache import files_digest
from nativelang.evaluation.summary import quick_metrics
from nativelang.experiments.recipes.settings import System
from nativelang.experiments.recipes.splits import Subset
from nativelang.experiments.stack_scores import learn_and_score
from nativelang.stacking.ensemble.members import parse_members
from nativelang.stacking.ensemble.meta import MetaOptions
from nativelang.stacking.ensemble.stack import Stack, StackOptions
from nativelang.training.fit import Plan, fit
from nativelang.training.scoring import score_table


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


def _checkpoint_digests(system: System) -> list[Any]:
    """A folder's weights may change under the same name."""
    folders = (Path(name).expanduser() for name in sorted(system.checkpoints()))
    return [
        files_digest(sorted(filter(Path.is_file, folder.iterdir()))) for folder in folders if folder.is_dir()
    ]


def agreed(value: Any) -> Any:
    """The main process's value. Processes that looked at the disk for themselves could disagree."""
    if world_size() == 1:
        return value
    from nativelang.trainers.common.hardware import from_main_process

    return from_main_process(value)


@dataclass(frozen=True)
class Fit:
    system: System
    train: Subset
    target: Subset | None
    work: Path
    # A stack's member, which also scores its training side for the meta-classifiers.
    is_member: bool = False

    @cached_property
    def key(self) -> str:
        sides = [self.train.digest, self.target and self.target.digest]
        return _digest(
            [VERSION, self.system.describe(), _checkpoint_digests(self.system), sides, self.is_member]
        )

    def path(self, side: Subset) -> Path:
        return self.work / "scores" / f"{self.key}-{side.digest[:16]}.parquet"

    @cached_property
    def members(self) -> list[Fit]:
        """A stack's members as fits of their own, so that all the stacks with a member train it once.

        There are none if the stack must be trained whole, since a step above it changes its answers.
        """
        system, plan, options = self.system, self.system.plan, self.system.options
        if self.is_member or not isinstance(options, StackOptions):
            return []
        if self.target or system.search or options.offsets or plan.preprocessing.mask:
            return []
        shared = {name: getattr(options, name) for name in ("held_out", "inner_folds", "split_share")}
        written = [str(replace(member, input="raw")) for member in parse_members(options.members)]
        alone = {
            member: System(replace(plan, options=shared | {"meta": "average", "members": [member]}))
            for member in set(written)
        }
        fits = {member: replace(self, system=one, is_member=True) for member, one in alone.items()}
        return [fits[member] for member in written]

    def run(self, tests: list[Subset]) -> None:
        """Train, or go on from a checkpoint, and keep the scores. All processes of a launch take part."""
        started, scratch = time.process_time(), self.work / "unfinished" / self.key
        plan, chosen = self._prepared_plan(scratch)
        if self.is_member:
            tables = self._member_tables(plan, tests, scratch)
        else:
            target = self.target and self.target.documents
            identifier = fit(self.train.documents, plan, target, scratch / "fit", resume=True).identifier
            tables = [(test, score_table(identifier, test.documents, "held-out")) for test in tests]
        details = {"devices": world_size(), "cpu_seconds": round(time.process_time() - started, 1), **chosen}
        wait_for_everyone()
        if is_main_process():
            for side, table in tables:
                write_scores(
                    replace(table, details=details | {"versions": library_versions()}), self.path(side)
                )
            shutil.rmtree(scratch, ignore_errors=True)

    def combine(self, test: Subset) -> None:
        """Fit a stack's meta-classifier on its members' kept scores."""
        started, options = time.process_time(), self.system.options
        seen, new = (
            [read_scores(member.path(side)) for member in self.members] for side in (self.train, test)
        )
        meta = MetaOptions(**{field.name: getattr(options, field.name) for field in fields(MetaOptions)})
        forms = [member.input for member in parse_members(options.members)]
        raw = np.stack([table.scores for table in new], axis=1)
        scores = learn_and_score(seen, raw, forms, meta, self.system.plan.seed)
        seconds = time.process_time() - started + sum(table.details["cpu_seconds"] for table in new)
        details = {
            "devices": max(table.details["devices"] for table in new),
            "cpu_seconds": round(seconds, 1),
            "versions": {k: v for table in new for k, v in table.details["versions"].items()}
            | library_versions(),
        }
        write_scores(replace(new[0], scores=scores, kind="log-probability", details=details), self.path(test))

    def _member_tables(
        self, plan: Plan, tests: list[Subset], scratch: Path
    ) -> list[tuple[Subset, ScoreTable]]:
        train, options = self.train.documents, self.system.options
        labels = sorted(set(column(train, "label")))
        stack = Stack(labels, options, Context(plan.seed, scratch / "fit", True, quick_metrics))
        stack.fit(train, None, None)

        def table(documents: Dataset, scores: np.ndarray, origin: Origin) -> ScoreTable:
            return ScoreTable(describe_rows(documents), labels, scores[:, 0], "logit", origin)

        origin: Origin = "in-sample" if options.held_out == "in-sample" else "out-of-fold"
        tables = [(self.train, table(train.select(stack.held_out_rows(train)), stack.learnt_scores, origin))]
        for test in tests:
            scores = [
                stack.member_scores(plan.preprocessing.cleaned(texts)) for texts in batches(test.documents)
            ]
            tables.append((test, table(test.documents, np.concatenate(scores), "held-out")))
        return tables

    def _prepared_plan(self, scratch: Path) -> tuple[Plan, dict[str, Any]]:
        """The plan after continued training and the search, and what the search chose."""
        system = self.system
        if system.pretrain:
            system = replace(
                system,
                plan=replace(system.plan, options={**system.plan.options, "model": self._pretrained()}),
            )
        if not system.search:
            return system.plan, {}
        from nativelang.experiments import tune
        from nativelang.experiments.search_space import search_space

        plan, out = system.unsearched(), scratch / "search"
        if not agreed((out / tune.RESULT).exists()):
            space, target = search_space(plan, system.search), self.target and self.target.documents
            tune.tune(self.train.documents, plan, space, system.trials, out, target, resume=True)
        result = read_json(out / tune.RESULT, tune.FORMAT_VERSION)
        chosen = {key: value for key, value in result["best_options"].items() if key not in plan.options}
        return replace(plan, options=result["best_options"]), {"chosen": chosen, "trials": result["trials"]}

    def _pretrained(self) -> str:
        """The checkpoint after masked-LM training on the training side and the target, and no other text."""
        from nativelang.training.masked_lm import RECORD, train_masked_lm

        options, seed = self.system.pretrain, self.system.plan.seed
        assert options is not None
        sides = [side for side in (self.train, self.target) if side]
        inputs = [
            VERSION,
            asdict(options),
            _checkpoint_digests(self.system),
            seed,
            [side.digest for side in sides],
        ]
        out = self.work / "checkpoints" / _digest(inputs)
        if not agreed((out / RECORD).exists()):
            documents = concatenate_datasets([side.documents for side in sides])
            train_masked_lm(documents, options, Context(seed), out, resume=True)
        return str(out)
