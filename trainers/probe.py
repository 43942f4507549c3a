"""The `probe` method: ridge regression on features from one pass of a frozen language model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save_file

from nativelang.core.documents import Documents, column
from nativelang.core.errors import InputError
from nativelang.core.progress import log, track
from nativelang.methods.contract import HeldOutPlan, Method
from nativelang.methods.pieces import PieceScores
from nativelang.methods.ridge_solver import MAX_EXACT_ROWS, DualRidge, tuned_ridge
from nativelang.splits.authors import author_groups
from nativelang.storage.cache import cache_folder
from nativelang.storage.files import read_json, write_json
from nativelang.storage.migrations import migrate_probe
from nativelang.trainers.hardware import from_all_processes, process_state
from nativelang.trainers.options import ProbeOptions
from nativelang.trainers.pretrained import save_checkpoint
from nativelang.trainers.probe_cache import Cache, TensorCache, Tensors, UnnamedCache
from nativelang.trainers.probe_features import Covariance, FeatureExtractor, Surprises
from nativelang.trainers.probe_solver import (
    dense_kernel,
    iterative_dual,
    matrix_on_disk,
    primal_weights,
)

FORMAT_VERSION = 2
WEIGHTS = "probe.safetensors"
DESCRIPTION = "probe.json"
BASE = "base"
# The features' scales and directions are estimated on about this much of the training text.
_SAMPLE_CHARACTERS = 300_000
_CHUNK_CHARACTERS = 60_000
_CHUNK_TEXTS = 128
_LARGE_DATA_PENALTY = 1.0
_EXTRA_PENALTY = 0.3  # fixed, since held-out extra texts do not show what suits the training data


def _chunks(texts: Sequence[str]) -> list[range]:
    """Runs of consecutive texts, each small enough that its activations and features fit in memory."""
    chunks, start, size = [], 0, 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= _CHUNK_CHARACTERS or end - start == _CHUNK_TEXTS or end == len(texts):
            chunks.append(range(start, end))
            start, size = end, 0
    return chunks


class Probe(Method[ProbeOptions]):
    options_class = ProbeOptions

    extractor: FeatureExtractor
    feature_count: int
    weights: np.ndarray  # [features, labels]
    bias: np.ndarray

    def tells_genres(self) -> bool:
        return True

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        return "own" if len(train) <= MAX_EXACT_ROWS else "validation"

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        self._open(self.options.model, self.options, self._new_cache())
        self._texts, self._groups = column(train, "text"), author_groups(train)
        sample = self._sample(self._texts)
        self.extractor.estimate(sample)
        self.feature_count = len(self.extractor.vector(sample[0]))
        background = self.context.background_texts() if self.options.use_extra else []
        self._matrix, self._tokens = self._features_on_disk(self._texts + background)
        targets, penalty = self.targets(train).with_background(len(self._matrix)), self.options.penalty
        # The regression learns only what the starting weights get wrong.
        self._start = self._starting_weights(targets.values[: len(train)])
        self._start_scores = dense_kernel(self._matrix, self._start.T)
        targets = targets._replace(values=targets.values - self._start_scores)
        if len(train) <= MAX_EXACT_ROWS:
            self._gram = gram = dense_kernel(self._matrix, self._matrix)
            first = 0.05 if self.options.reads == "covariance" else 0.2
            self._ridge = tuned_ridge(gram, targets, self._groups, first, penalty)
            dual = self._ridge.dual
        else:
            dual = iterative_dual(self._matrix, targets, penalty or _LARGE_DATA_PENALTY)
        self.weights, self.bias = self._start + primal_weights(self._matrix, dual), dual.sum(axis=0)

    def _starting_weights(self, targets: np.ndarray) -> np.ndarray:
        """Those of a probe of the extra data, scaled to fit the training rows' targets. Without it, zeros."""
        if not (extra := self.context.extra) or not self.options.use_extra:
            return np.zeros((self.feature_count, len(self.labels)), np.float32)
        matrix, _ = self._features_on_disk(column(extra, "text"))
        ridge = DualRidge(dense_kernel(matrix, matrix), self.targets(extra), _EXTRA_PENALTY)
        weights = primal_weights(matrix, ridge.dual)
        scores = dense_kernel(self._matrix[: len(targets)], weights.T)
        scores -= scores.mean(axis=0)
        scale = max(0.0, float(np.vdot(scores, targets) / (np.vdot(scores, scores) + 1e-12)))
        log.info("The probe starts from that of the extra data, times %.2f.", scale)
        return scale * weights

    def score(self, texts: Sequence[str]) -> PieceScores:
        if self.extractor.cache:
            self.extractor.cache.writable = False  # only training texts are kept
        scores, tokens = np.zeros((len(texts), len(self.labels))), np.zeros(len(texts), dtype=np.int64)
        for rows, (vectors, counts) in self._map_chunks(self._features, texts):
            scores[rows], tokens[rows] = vectors @ self.weights + self.bias, counts
        return PieceScores.whole(scores, tokens)

    def score_held_out(self, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
        kernel, tokens, start = self._gram[rows], self._tokens[rows], self._start_scores[rows]
        new = np.flatnonzero([text != self._texts[row] for text, row in zip(texts, rows, strict=True)])
        if len(new):
            sources = [self._texts[row] for row in rows[new]]
            matrix, tokens[new] = self._features_on_disk([texts[number] for number in new.tolist()], sources)
            kernel[new], start[new] = dense_kernel(matrix, self._matrix), dense_kernel(matrix, self._start.T)
        return PieceScores.whole(start + self._ridge.held_out(kernel, rows, self._groups), tokens)

    def save(self, folder: Path) -> None:
        extractor, options = self.extractor, self.extractor.options
        linear = {"weights": torch.from_numpy(self.weights), "bias": torch.from_numpy(self.bias)}
        save_file(extractor.statistics | linear, folder / WEIGHTS)
        description = {
            "checkpoint_digest": extractor.digest,
            "reads": options.reads,
            "layers": options.layers,
        }
        write_json(folder / DESCRIPTION, description, FORMAT_VERSION)
        if self._saves_base:
            save_checkpoint(extractor.model, extractor.splitter.tokenizer, folder / BASE)

    def load(self, folder: Path) -> None:
        description = migrate_probe(read_json(folder / DESCRIPTION, FORMAT_VERSION))
        checkpoint = folder / BASE if (folder / BASE).is_dir() else self.options.model
        options = replace(self.options, reads=description["reads"], layers=description["layers"])
        # A model in use meets other people's texts, which must not stay behind on the disk.
        self._open(checkpoint, options, cache=None)
        if self.extractor.digest != description["checkpoint_digest"]:
            raise InputError(
                f"Checkpoint {checkpoint} has other weights than when {folder} was trained on it. "
                f"Put the earlier version in {folder / BASE}, or train again."
            )
        tensors = load((folder / WEIGHTS).read_bytes())
        self.weights, self.bias = tensors.pop("weights").numpy(), tensors.pop("bias").numpy()
        self.extractor.statistics, self.feature_count = tensors, len(self.weights)

    def _new_cache(self) -> Cache | None:
        """Texts can be recovered from activations, so a fit that saves nothing leaves none behind."""
        if not (limit := int(self.options.cache_gb * 1e9)):
            return None
        return TensorCache(cache_folder("probe"), limit) if self.context.work_dir else UnnamedCache(limit)

    def _open(self, checkpoint: str | Path, options: ProbeOptions, cache: Cache | None) -> None:
        kind = Surprises if options.reads == "surprises" else Covariance
        self.extractor = kind(checkpoint, options, cache)
        # Any machine can fetch a Hub checkpoint, which is many times the size of the rest.
        self._saves_base = Path(checkpoint).expanduser().is_dir()

    def _sample(self, texts: list[str]) -> list[Tensors]:
        """The activations of some random training texts, none of them empty."""
        order = np.random.default_rng(self.context.seed).permutation(len(texts))
        enough = np.searchsorted(np.cumsum([len(texts[row]) for row in order]), _SAMPLE_CHARACTERS) + 1
        chunks = self._map_chunks(list, [texts[row][:_SAMPLE_CHARACTERS] for row in order[:enough]])
        if sample := [text for _, chunk in chunks for text in chunk if len(text["middle"])]:
            return sample
        raise InputError("The training texts are all empty. Check --text-column.")

    def _features(self, chunk: list[Tensors]) -> tuple[np.ndarray, list[int]]:
        """A row of features for each text, which is all zero for an empty one, and the counts of tokens."""
        counts = [len(activations["middle"]) for activations in chunk]
        matrix = np.zeros((len(chunk), self.feature_count), dtype=np.float32)
        for row in np.flatnonzero(counts):
            matrix[row] = self.extractor.vector(chunk[row])
        return matrix, counts

    def _features_on_disk(
        self, texts: Sequence[str], sources: Sequence[str] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        matrix = matrix_on_disk(len(texts), self.feature_count, self.context.work_dir)
        tokens = np.zeros(len(texts), dtype=np.int64)
        for rows, (vectors, counts) in self._map_chunks(self._features, texts, sources):
            matrix[rows], tokens[rows] = vectors, counts
        return matrix, tokens

    def _map_chunks(
        self,
        function: Callable[[list[Tensors]], Any],
        texts: Sequence[str],
        sources: Sequence[str] | None = None,
    ) -> Iterator[tuple[range, Any]]:
        """`function` of each chunk's activations. Each process computes its share, and yields them all."""
        state, chunks = process_state(), _chunks(texts)
        for first in track(range(0, len(chunks), state.num_processes), "Reading"):
            results = []
            for rows in chunks[first + state.process_index :][:1]:
                part = slice(rows.start, rows.stop)
                activations = self.extractor.activations(texts[part], sources and sources[part])
                results.append((rows, function(activations)))
            yield from from_all_processes(results)
