"""The `probe` method: ridge regression on features from one pass of a frozen language model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np

from nativelang.core.documents import Documents, column
from nativelang.core.errors import InputError
from nativelang.core.options import option
from nativelang.core.progress import track
from nativelang.methods.contract import HeldOutPlan, Method
from nativelang.methods.pieces import PieceScores
from nativelang.methods.ridge_solver import MAX_EXACT_ROWS, DualRidge, tuned_ridge
from nativelang.splits.authors import author_groups
from nativelang.storage.cache import cache_folder
from nativelang.storage.files import read_json, write_json
from nativelang.storage.migrations import migrate_probe
from nativelang.trainers.common.options import CheckpointOptions

if TYPE_CHECKING:
    from nativelang.trainers.probe.cache import Cache, Tensors
    from nativelang.trainers.probe.frozen_model import Extractor, FrozenModel

T = TypeVar("T")

FORMAT_VERSION = 2
WEIGHTS = "probe.safetensors"
DESCRIPTION = "probe.json"
BASE = "base"

# The features' scales and directions are estimated on about this much of the training text.
_SAMPLE_CHARACTERS = 300_000
_CHUNK_CHARACTERS = 60_000
_CHUNK_TEXTS = 128
_LARGE_DATA_PENALTY = 1.0


@dataclass(frozen=True)
class ProbeOptions(CheckpointOptions):
    model: str = "openai-community/gpt2"
    max_tokens: int = 512
    directions: int = option(384, "main directions that surprises keep; features grow as its square", low=1)
    penalty: float | None = option(None, "the ridge penalty; none picks it on held-out authors", low=1e-6)
    cache_gb: float = option(
        10, "most gigabytes of the model's readings to keep on disk; 0 keeps none", low=0
    )
    reads: Literal["covariance", "surprises"] = option("covariance", "the features: covariance or surprises")
    width: int = option(512, "main directions that covariance keeps", low=1)
    layers: int | None = option(None, "layers that covariance runs; none is half", low=1)


def _chunks(texts: Sequence[str]) -> list[range]:
    """Runs of consecutive texts, each small enough that its readings and features fit in memory."""
    chunks, start, size = [], 0, 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= _CHUNK_CHARACTERS or end - start == _CHUNK_TEXTS or end == len(texts):
            chunks.append(range(start, end))
            start, size = end, 0
    return chunks


class Probe(Method[ProbeOptions]):
    options_class = ProbeOptions

    frozen: FrozenModel
    extractor: Extractor
    weights: np.ndarray  # [features, labels]
    bias: np.ndarray

    def tells_genres(self) -> bool:
        return True

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        return "own" if len(train) <= MAX_EXACT_ROWS else "validation"

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        from nativelang.trainers.probe.solver import dense_kernel, iterative_dual, primal_weights

        reads = self.options.reads
        self._open(self.options.model, self._new_cache(), reads, self.options.layers)
        self._texts, self._groups = column(train, "text"), author_groups(train)
        self.extractor = self._fit_extractor(self._texts)
        self._matrix, self._tokens = self._features_on_disk(self._texts + self.context.background_texts())
        targets, penalty = self.targets(train).with_background(len(self._matrix)), self.options.penalty
        if len(train) <= MAX_EXACT_ROWS:
            self._gram = gram = dense_kernel(self._matrix, self._matrix)
            first = 0.05 if reads == "covariance" else 0.2
            self._ridge = (
                DualRidge(gram, targets, penalty)
                if penalty
                else tuned_ridge(gram, targets, self._groups, first)
            )
            dual = self._ridge.dual
        else:
            dual = iterative_dual(self._matrix, targets, penalty or _LARGE_DATA_PENALTY)
        self.weights, self.bias = primal_weights(self._matrix, dual), dual.sum(axis=0)

    def score(self, texts: Sequence[str]) -> PieceScores:
        if self.frozen.cache:
            self.frozen.cache.writable = False  # only training texts are kept
        scores, tokens = np.zeros((len(texts), len(self.labels))), np.zeros(len(texts), dtype=np.int64)
        for rows, vectors, counts in self._feature_chunks(texts):
            scores[rows], tokens[rows] = vectors @ self.weights + self.bias, counts
        return PieceScores.whole(scores, tokens)

    def score_held_out(self, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
        from nativelang.trainers.probe.solver import dense_kernel

        kernel, tokens = self._gram[rows], self._tokens[rows]
        new = np.flatnonzero([text != self._texts[row] for text, row in zip(texts, rows, strict=True)])
        if len(new):
            sources = [self._texts[row] for row in rows[new]]
            matrix, tokens[new] = self._features_on_disk([texts[number] for number in new.tolist()], sources)
            kernel[new] = dense_kernel(matrix, self._matrix)
        return PieceScores.whole(self._ridge.held_out(kernel, rows, self._groups), tokens)

    def save(self, folder: Path) -> None:
        import torch
        from safetensors.torch import save_file

        from nativelang.trainers.common.pretrained import save_checkpoint

        linear = {"weights": torch.from_numpy(self.weights), "bias": torch.from_numpy(self.bias)}
        save_file({**self.extractor.tensors(), **linear}, folder / WEIGHTS)
        write_json(
            folder / DESCRIPTION, {"checkpoint_digest": self.frozen.digest, **self._reading}, FORMAT_VERSION
        )
        if self._saves_base:
            save_checkpoint(self.frozen.model, self.frozen.splitter.tokenizer, folder / BASE)

    def load(self, folder: Path) -> None:
        from safetensors.torch import load

        description = migrate_probe(read_json(folder / DESCRIPTION, FORMAT_VERSION))
        checkpoint = folder / BASE if (folder / BASE).is_dir() else self.options.model
        # A model in use meets other people's texts, which must not stay behind on the disk.
        self._open(checkpoint, None, description["reads"], description["layers"])
        if self.frozen.digest != description["checkpoint_digest"]:
            raise InputError(
                f"Checkpoint {checkpoint} has other weights than when {folder} was trained on it. "
                f"Put the earlier version in {folder / BASE}, or train again."
            )
        tensors = load((folder / WEIGHTS).read_bytes())
        self.weights, self.bias = tensors.pop("weights").numpy(), tensors.pop("bias").numpy()
        self.extractor = self.frozen.saved_extractor(tensors)

    def _new_cache(self) -> Cache | None:
        """Texts can be recovered from their readings, so a fit that saves nothing leaves none behind."""
        from nativelang.trainers.probe.cache import TensorCache, UnnamedCache

        if not (limit := int(self.options.cache_gb * 1e9)):
            return None
        return TensorCache(cache_folder("probe"), limit) if self.context.work_dir else UnnamedCache(limit)

    def _open(self, checkpoint: str | Path, cache: Cache | None, reads: str, layers: int | None) -> None:
        from nativelang.trainers.probe.covariance import StateReader
        from nativelang.trainers.probe.surprises import SurpriseReader

        options = self.options
        if reads == "surprises":
            self.frozen = SurpriseReader(checkpoint, options, cache)
        else:
            self.frozen = reader = StateReader(checkpoint, options, cache, layers)
            layers = reader.layers
        self._reading = {"reads": reads, "layers": layers}
        # Any machine can fetch a Hub checkpoint, which is many times the size of the rest.
        self._saves_base = Path(checkpoint).expanduser().is_dir()

    def _fit_extractor(self, texts: list[str]) -> Extractor:
        order = np.random.default_rng(self.context.seed).permutation(len(texts))
        enough = np.searchsorted(np.cumsum([len(texts[row]) for row in order]), _SAMPLE_CHARACTERS) + 1
        sample = [texts[row][:_SAMPLE_CHARACTERS] for row in order[:enough]]
        readings = [reading for _, chunk in self._read_in_chunks(sample, None, list) for reading in chunk]
        if not any(len(reading["middle"]) for reading in readings):
            raise InputError("The training texts are all empty. Check --text-column.")
        covariance = self._reading["reads"] == "covariance"
        return self.frozen.fit_extractor(
            readings, self.options.width if covariance else self.options.directions
        )

    def _features_on_disk(
        self, texts: Sequence[str], sources: Sequence[str] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The texts' features, on disk, and their counts of tokens."""
        from nativelang.trainers.probe.solver import matrix_on_disk, store

        matrix = matrix_on_disk(len(texts), self.extractor.size, self.context.work_dir)
        tokens = np.zeros(len(texts), dtype=np.int64)
        for rows, vectors, counts in self._feature_chunks(texts, sources):
            store(matrix, rows, vectors)
            tokens[rows] = counts
        return matrix, tokens

    def _feature_chunks(
        self, texts: Sequence[str], sources: Sequence[str] | None = None
    ) -> Iterator[tuple[range, np.ndarray, list[int]]]:
        """The texts' features and counts of tokens, a run of rows at a time."""

        def describe(readings: list[Tensors]) -> tuple[np.ndarray, list[int]]:
            return self.extractor.matrix(readings), [len(reading["middle"]) for reading in readings]

        return ((rows, *result) for rows, result in self._read_in_chunks(texts, sources, describe))

    def _read_in_chunks(
        self, texts: Sequence[str], sources: Sequence[str] | None, use: Callable[[list[Tensors]], T]
    ) -> Iterator[tuple[range, T]]:
        """`use` of each chunk's readings. The processes of a launch take a chunk each, and all get all."""
        from nativelang.trainers.common.hardware import from_all_processes, process_state

        state, chunks = process_state(), _chunks(texts)
        for first in track(range(0, len(chunks), state.num_processes), "Reading"):
            results = []
            for rows in chunks[first + state.process_index :][:1]:
                part = slice(rows.start, rows.stop)
                results.append((rows, use(self.frozen.read(texts[part], sources and sources[part]))))
            yield from from_all_processes(results)
