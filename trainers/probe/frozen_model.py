"""The probe's one pass of a frozen language model: what it expected at each token, and its states."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import linear

from nativelang.trainers.common.hardware import autocast, device
from nativelang.trainers.common.language_model import is_masked, load_body, output_weights
from nativelang.trainers.common.options import Precision
from nativelang.trainers.common.scoring import batches_by_length
from nativelang.trainers.common.splitter import TextSplitter
from nativelang.trainers.probe.cache import TensorCache, Tensors

# Part of every cache key, so a change to what an entry holds must raise it.
FORMAT_VERSION = 1
GUESSES = 32
_GROUP = 64
_LOGIT_ROWS = 256
_BATCH_TOKENS = 2048


def top_values(logits: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """`logits.topk(count)`, several times faster on a CPU.

    The best `count` columns lie in the best `count` groups of columns, and a group's maximum is cheap.
    """
    rows, width = logits.shape
    whole = width // _GROUP
    if whole <= count:
        return logits.topk(min(count, width))
    groups = logits[:, : whole * _GROUP].unflatten(1, (whole, _GROUP)).amax(dim=2).topk(count).indices
    columns = (groups[:, :, None] * _GROUP + torch.arange(_GROUP, device=logits.device)).flatten(1)
    rest = torch.arange(whole * _GROUP, width, device=logits.device).expand(rows, -1)
    columns = torch.cat([columns, rest], dim=1)
    values, places = logits.gather(1, columns).topk(count)
    return values, columns.gather(1, places)


def weights_digest(model: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for weight in model.parameters():
        digest.update(weight.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()[:32]


class FrozenModel:
    """Reads texts with a checkpoint, through a cache. A reading has a row per token of the text in:

    - `tokens`: its id;
    - `guesses`, `chances`: the model's likeliest ids for that place, and their probabilities;
    - `context`: the final state, from which it guessed;
    - `middle`: the state halfway up the model, once it has seen the token.
    """

    def __init__(
        self, checkpoint: str | Path, max_tokens: int, precision: Precision, cache: TensorCache | None
    ) -> None:
        self.masked = is_masked(checkpoint)
        self.splitter = TextSplitter(checkpoint, max_tokens, causal=not self.masked)
        self.model = load_body(checkpoint).requires_grad_(False)
        self.digest = weights_digest(self.model)
        self.model.to(device())
        self.precision, self.cache = precision, cache
        self._output_weight, self._output_bias = output_weights(self.model)
        self.embeddings = self._output_weight.cpu()

    def read(self, texts: Sequence[str], sources: Sequence[str] | None = None) -> list[Tensors]:
        """One reading per text. A text may be the opening of the already cached source beside it.

        A causal model read that opening before it saw the rest, so it need not read it again.
        """
        readings: list[Tensors | None] = [None] * len(texts)
        if sources and not self.masked:
            openings = [row for row, text in enumerate(texts) if sources[row].startswith(text)]
            wholes = self._read([sources[row] for row in openings])
            for row, whole in zip(openings, wholes, strict=True):
                count = len(self.splitter.spans([texts[row]])[0])
                readings[row] = {name: tensor[:count] for name, tensor in whole.items()}
        rest = iter(self._read([text for text, done in zip(texts, readings, strict=True) if not done]))
        return [reading or next(rest) for reading in readings]

    def _read(self, texts: Sequence[str]) -> list[Tensors]:
        pieces = self.splitter.split(texts)
        ids = pieces.input_ids
        with torch.no_grad(), autocast(self.precision, self.model.device):
            keys = [self._key(piece) for piece in ids]
            found = {
                row: entry for row, key in enumerate(keys) if self.cache and (entry := self.cache.get(key))
            }
            missing = [row for row in range(len(ids)) if row not in found]
            for batch in batches_by_length([len(ids[row]) for row in missing], _BATCH_TOKENS):
                rows = [missing[place] for place in batch]
                for row, entry in zip(rows, self._run([ids[row] for row in rows]), strict=True):
                    if self.cache:
                        self.cache.put(keys[row], entry)
                    found[row] = entry
        by_text = [np.flatnonzero(pieces.document == text).tolist() for text in range(len(texts))]
        return [
            {name: torch.cat([found[row][name] for row in rows]) for name in found[0]} for rows in by_text
        ]

    def _number_type(self) -> torch.dtype:
        """The type that the model computes in, which depends on the hardware as well as on `precision`."""
        kind = self.model.device.type
        return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32

    def _key(self, piece: list[int]) -> str:
        made_by = f"{FORMAT_VERSION} {self.digest} {self._number_type()} ".encode()
        return hashlib.sha256(made_by + np.array(piece, dtype="<i4").tobytes()).hexdigest()[:32]

    def _run(self, pieces: list[list[int]]) -> list[Tensors]:
        batch = self.splitter.pad(pieces).to(self.model.device)
        outputs = self.model(**batch, output_hidden_states=True)
        middle = outputs.hidden_states[len(outputs.hidden_states) // 2]
        weight, back = self._output_weight.to(self._number_type()), 0 if self.masked else 1
        entries = []
        for row, piece in enumerate(pieces):
            start, end = len(self.splitter.prefix), len(piece) - len(self.splitter.suffix)
            context = outputs.logits[row, start - back : end - back]
            logits = (linear(part, weight, self._output_bias) for part in context.split(_LOGIT_ROWS))
            chances, guesses = zip(
                *(top_values(part.softmax(dim=1), GUESSES) for part in logits), strict=True
            )
            entry = {
                "tokens": batch["input_ids"][row, start:end].int(),
                "guesses": torch.cat(guesses).int(),
                "chances": torch.cat(chances).half(),
                "context": _halved(context),
                "middle": _halved(middle[row, start:end]),
            }
            entries.append({name: tensor.cpu().contiguous() for name, tensor in entry.items()})
        return entries


def _halved(states: torch.Tensor) -> torch.Tensor:
    limit = torch.finfo(torch.float16).max
    return states.float().clamp(-limit, limit).half()
