"""The `probe` method: ridge regression on features from one pass of a frozen language model."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save_file
from scipy.sparse.linalg import LinearOperator, cg

from nativelang.core import Documents, InputError, column, log, track
from nativelang.methods.contract import HeldOutPlan, Method
from nativelang.methods.pieces import PieceScores
from nativelang.methods.ridge_solver import MAX_EXACT_ROWS, DualRidge, Targets, tuned_ridge
from nativelang.splits.authors import author_groups
from nativelang.storage.cache import cache_folder
from nativelang.storage.files import read_json, write_json
from nativelang.storage.migrations import migrate_probe
from nativelang.trainers.hardware import from_all_processes, process_state
from nativelang.trainers.options import ProbeOptions
from nativelang.trainers.pretrained import save_checkpoint
from nativelang.trainers.probe_cache import Cache, TensorCache, Tensors, UnnamedCache
from nativelang.trainers.probe_features import Covariance, FeatureExtractor, Surprises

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
_CELLS = 8_000_000  # of the features on disk that are in memory at once
_TOLERANCE, _MOST_STEPS = 1e-3, 200  # of the solver for large data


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
        self._start_scores = _kernel(self._matrix, self._start.T)
        targets = targets._replace(values=targets.values - self._start_scores)
        if len(train) <= MAX_EXACT_ROWS:
            self._gram = gram = _kernel(self._matrix, self._matrix)
            first = 0.05 if self.options.reads == "covariance" else 0.2
            self._ridge = tuned_ridge(gram, targets, self._groups, first, penalty)
            dual = self._ridge.dual
        else:
            dual = _iterative_dual(self._matrix, targets, penalty or _LARGE_DATA_PENALTY)
        self.weights, self.bias = self._start + _primal_weights(self._matrix, dual), dual.sum(axis=0)

    def _starting_weights(self, targets: np.ndarray) -> np.ndarray:
        """Those of a probe of the extra data, scaled to fit the training rows' targets. Without it, zeros."""
        if not (extra := self.context.extra) or not self.options.use_extra:
            return np.zeros((self.feature_count, len(self.labels)), np.float32)
        matrix, _ = self._features_on_disk(column(extra, "text"))
        ridge = DualRidge(_kernel(matrix, matrix), self.targets(extra), _EXTRA_PENALTY)
        weights = _primal_weights(matrix, ridge.dual)
        scores = _kernel(self._matrix[: len(targets)], weights.T)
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
            kernel[new], start[new] = _kernel(matrix, self._matrix), _kernel(matrix, self._start.T)
        return PieceScores.whole(start + self._ridge.held_out(kernel, rows, self._groups), tokens)

    def save(self, folder: Path) -> None:
        extractor, options = self.extractor, self.extractor.options
        linear = {"weights": torch.from_numpy(self.weights), "bias": torch.from_numpy(self.bias)}
        save_file(extractor.statistics | linear, folder / WEIGHTS)
        reading = {"reads": options.reads, "layers": options.layers}
        write_json(folder / DESCRIPTION, {"checkpoint_digest": extractor.digest, **reading}, FORMAT_VERSION)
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
        matrix = _matrix_on_disk(len(texts), self.feature_count, self.context.work_dir)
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


def _widened(values: np.ndarray) -> np.ndarray:
    """From float16 to float32, which NumPy does several times more slowly."""
    return torch.from_numpy(values).float().numpy()


def _column_blocks(matrix: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """A float16 matrix on disk, as float32 blocks that BLAS can take."""
    step = max(1024, _CELLS // max(1, len(matrix)))
    for start in range(0, matrix.shape[1], step):
        columns = slice(start, start + step)
        yield columns, _widened(matrix[:, columns])


def _matrix_on_disk(rows: int, columns: int, folder: Path | None) -> np.ndarray:
    """Room for float16 features, in a file that vanishes with the array."""
    folder = folder or Path(tempfile.gettempdir())
    folder.mkdir(parents=True, exist_ok=True)
    if (needed := 2 * rows * columns) > shutil.disk_usage(folder).free:
        raise InputError(
            f"The features of {rows:,} texts need {needed / 1e9:.1f} GB in {folder}. "
            "Make room, or lower width (directions, for surprises)."
        )
    with tempfile.TemporaryFile(dir=folder) as file:
        return np.memmap(file, np.float16, "w+", shape=(rows, columns))


def _kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right.T`."""
    kernel = np.zeros((len(left), len(right)))
    for columns, block in _column_blocks(right):
        kernel += (block if left is right else _widened(left[:, columns])) @ block.T
    return kernel


def _primal_weights(matrix: np.ndarray, dual: np.ndarray) -> np.ndarray:
    """`matrix.T @ dual`."""
    return np.concatenate([block.T @ dual.astype(np.float32) for _, block in _column_blocks(matrix)])


def _iterative_dual(matrix: np.ndarray, targets: Targets, penalty: float) -> np.ndarray:
    """DualRidge's `dual`, by conjugate gradients, for more rows than a Gram matrix can serve."""
    values, penalties = targets.values, penalty / targets.weights[:, None]

    def system(flat: np.ndarray) -> np.ndarray:
        dual = flat.reshape(values.shape)
        product = penalties * dual + dual.sum(axis=0)
        for _, block in _column_blocks(matrix):
            product += block @ (block.T @ dual.astype(np.float32))
        return product.ravel()

    operator = LinearOperator((values.size, values.size), system, dtype=np.float64)
    dual, unfinished = cg(operator, values.ravel().astype(float), rtol=_TOLERANCE, maxiter=_MOST_STEPS)
    if unfinished:
        log.warning("The solver stopped after %d steps, short of its tolerance. Raise penalty.", _MOST_STEPS)
    return dual.reshape(values.shape)
