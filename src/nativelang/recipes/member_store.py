"""The scores of stacks' members, kept on disk, so that all the stacks with a member train it once."""

import hashlib
import json
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from nativelang.core.documents import column, data_digest
from nativelang.core.options import checkpoints
from nativelang.core.progress import is_main_process, wait_for_everyone
from nativelang.core.version import library_versions
from nativelang.dataset_scripts.cache import files_digest, package_digest
from nativelang.fitting.calibrate import calibration_sample
from nativelang.stacking.ensemble.held_out import NEVER, MemberJob, Trained, train_member
from nativelang.storage.files import new_file
from nativelang.storage.resuming import digest
from nativelang.text.preprocessing import Preprocessing


def checkpoint_digests(options: Any) -> list[str]:
    """A folder's weights may change under the same name."""
    folders = filter(Path.is_dir, (Path(name).expanduser() for name in sorted(checkpoints(options))))
    return [files_digest(sorted(filter(Path.is_file, folder.iterdir()))) for folder in folders]


def _key(text: str, row: int) -> int:
    return int.from_bytes(hashlib.blake2b(f"{row} {text}".encode(), digest_size=8).digest())


def _checksum(keys: np.ndarray, scores: np.ndarray) -> str:
    return str(zlib.crc32(keys.tobytes() + scores.tobytes()))


class StoredMember:
    """Answers as a trained member does. The member is trained only for a text whose scores are not kept."""

    def __init__(self, job: MemberJob, path: Path) -> None:
        self._job, self._path = job, path
        self._scores: dict[int, np.ndarray] = {}
        self.cost: dict[str, Any] = {}  # the time and the libraries of the run that trained it
        with suppress(FileNotFoundError, SafetensorError):
            with safe_open(path, "numpy") as kept:
                keys, scores = map(kept.get_tensor, ("keys", "scores"))
                about = kept.metadata()
            if about.get("checksum") == _checksum(keys, scores):  # damaged scores are made again
                self.cost = json.loads(about["cost"])
                self._scores = dict(zip(keys.tolist(), scores, strict=True))

    @cached_property
    def _trained(self) -> Trained:
        return train_member(self._job)

    def _look_up(self, texts: Sequence[str], rows: np.ndarray, score: Callable) -> np.ndarray:
        keys = [*map(_key, texts, rows.tolist())]
        if new := {key: place for place, key in enumerate(keys) if key not in self._scores}:
            scores = score([texts[place] for place in new.values()], rows[[*new.values()]])
            self._scores.update(zip(new, scores, strict=True))
        return np.reshape([self._scores[key] for key in keys], (len(keys), len(self._job.labels)))

    def score(self, texts: Sequence[str]) -> np.ndarray:
        return self._look_up(texts, np.full(len(texts), NEVER), lambda new, _: self._trained.score(new))

    def held_out(self, texts: Sequence[str], rows: np.ndarray) -> np.ndarray:
        return self._look_up(texts, rows, lambda *new: self._trained.held_out(*new))

    def keep(self, seconds: float) -> None:
        """Write down the scores of a member that had to be trained, and let its models go."""
        if vars(self).pop("_trained", None) is None:
            return
        arrays = {"keys": np.array([*self._scores], np.uint64), "scores": np.stack([*self._scores.values()])}
        self.cost = {"cpu_seconds": seconds, "versions": library_versions()}
        wait_for_everyone()  # every process has looked at the file before it changes
        if is_main_process():
            with new_file(self._path) as partial:
                save_file(arrays, partial, {"cost": json.dumps(self.cost), "checksum": _checksum(**arrays)})
        wait_for_everyone()


@dataclass
class MemberStore:
    """`Context.member_store` for a stack that will be tested on `tests`.

    Each member is at once asked all that the stack will ask of it. So one member is in memory at a
    time, and a restart loses only that one.
    """

    folder: Path
    steps: Preprocessing
    tests: Sequence[str]  # as the method will see them
    seconds_saved: float = 0
    versions: dict[str, str] = field(default_factory=dict)

    def __call__(self, job: MemberJob) -> StoredMember:
        started, seed, validation = time.process_time(), job.context.seed, job.validation
        # The form of its input is the meta-classifier's business.
        member = [str(replace(job.member, input="raw")), checkpoint_digests(job.member.options)]
        context = [job.context.genres, job.context.background and data_digest(job.context.background)]
        data = [data_digest(job.train), job.folds.tolist(), *context]
        name = digest([package_digest(), member, seed, self.steps.typography, *data])
        stored = StoredMember(job, self.folder / f"{name}.safetensors")
        if len(job.rows):
            stored.held_out(column(job.train.select(job.rows), "text"), job.rows)
            sample = calibration_sample(job.train, job.rows, seed)
            stored.held_out(sample.texts, sample.rows)
        else:
            stored.score(column(job.train, "text"))
        if validation is None:
            stored.score(self.tests)
        else:
            stored.score(calibration_sample(validation, np.arange(len(validation)), seed).texts)
        stored.keep(spent := time.process_time() - started)
        self.seconds_saved += stored.cost["cpu_seconds"] - spent
        self.versions |= stored.cost["versions"]
        return stored
