"""The unit of work: one system, trained once on one training side, and scored on its test sides.

A fit's scores are kept under a digest of everything that decides them. So a restart skips what is
finished, cells that train the same model share it, and changed data, settings or code are never
mistaken for finished ones.
"""

import shutil
import time
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from datasets import concatenate_datasets

from nativelang.core.documents import column
from nativelang.core.progress import is_main_process, wait_for_everyone, world_size
from nativelang.core.version import library_versions
from nativelang.dataset_scripts.cache import package_digest
from nativelang.evaluation.cross_validate import fit_and_score
from nativelang.fitting.extra import Extra
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import check_corpora, fit
from nativelang.methods.contract import Context
from nativelang.metrics.score_files import write_scores
from nativelang.recipes.corpora import Subset
from nativelang.recipes.member_store import MemberStore, checkpoint_digests
from nativelang.recipes.settings import System
from nativelang.storage.files import read_json
from nativelang.storage.resuming import digest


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
    extra: Extra | None = None

    @cached_property
    def key(self) -> str:
        sides = [self.train.digest, self.target and self.target.digest]
        sides += [self.extra.digest] if self.extra else []
        checkpoints = checkpoint_digests(self.system.options)
        return digest([package_digest(), self.system.describe(), checkpoints, sides])

    def path(self, side: Subset) -> Path:
        return self.work / "scores" / f"{self.key}-{side.digest[:16]}.parquet"

    def run(self, tests: list[Subset]) -> None:
        """Train, or go on from a checkpoint, and keep the scores. All processes of a launch take part."""
        started, scratch = time.process_time(), self.work / "unfinished" / self.key
        plan, chosen = self._prepared_plan(scratch)
        train, target, store = self.train.documents, self.target and self.target.documents, None
        check_corpora(train, plan)
        if (
            hasattr(plan.method_options, "members") and target is None
        ):  # a target may change the members themselves
            texts = [plan.preprocessing(text) for test in tests for text in column(test.documents, "text")]
            store = MemberStore(self.work / "members", plan.preprocessing, texts)
        learn = partial(fit, train, plan, target, scratch / "fit", resume=True, extra=self.extra)
        scored = fit_and_score(lambda: learn(member_store=store), [test.documents for test in tests])
        details = {
            "devices": world_size(),
            "cpu_seconds": round(time.process_time() - started + (store.seconds_saved if store else 0), 1),
            "versions": (store.versions if store else {}) | library_versions(),
        }
        wait_for_everyone()
        if is_main_process():
            for test, one in zip(tests, scored, strict=True):
                write_scores(replace(one.table, details=details | chosen), self.path(test))
            shutil.rmtree(scratch, ignore_errors=True)

    def _prepared_plan(self, scratch: Path) -> tuple[Plan, dict[str, Any]]:
        """The plan after continued training and the search, and what the search chose."""
        system = self.system
        if system.pretrain:
            system = replace(system, plan=system.plan.with_options(model=self._pretrained()))
        if not system.search:
            return system.plan, {}
        from nativelang.evaluation import tune
        from nativelang.evaluation.tune import search_space

        plan, out = system.unsearched(), scratch / "search"
        if not agreed((out / tune.RESULT).exists()):
            space, target = search_space(plan, system.search), self.target and self.target.documents
            tune.tune(self.train.documents, plan, space, system.trials, out, target, resume=True)
        result = read_json(out / tune.RESULT, tune.FORMAT_VERSION)
        chosen = {key: value for key, value in result["best_options"].items() if key not in plan.options}
        return replace(plan, options=result["best_options"]), {"chosen": chosen, "trials": result["trials"]}

    def _pretrained(self) -> str:
        """The checkpoint after masked-LM training on the training side and the target, and no other text."""
        from nativelang.fitting.masked_lm import RECORD, train_masked_lm

        options, seed = self.system.pretrain, self.system.plan.seed
        assert options is not None
        sides = [side for side in (self.train, self.target) if side]
        inputs = [
            package_digest(),
            asdict(options),
            checkpoint_digests(options),
            seed,
            [one.digest for one in sides],
        ]
        out = self.work / "checkpoints" / digest(inputs)
        if not agreed((out / RECORD).exists()):
            documents = concatenate_datasets([side.documents for side in sides])
            train_masked_lm(documents, options, Context(seed), out, resume=True)
        return str(out)
