"""Cut texts into pieces of token ids, and score the pieces in batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset, Features, List, Value
from datasets.fingerprint import Hasher
from transformers import BatchEncoding, PreTrainedTokenizerBase

from nativelang.core import column, track
from nativelang.core.documents import data_digest
from nativelang.core.progress import world_size
from nativelang.core.version import VERSION
from nativelang.methods.pieces import cut_tokens
from nativelang.trainers.hardware import cpu_only, from_all_processes, process_state, quiet
from nativelang.trainers.pretrained import load_tokenizer

_WHOLE_TEXT = {"add_special_tokens": False, "truncation": False, "verbose": False}
_FEATURES = Features(
    {"input_ids": List(Value("int32")), "document": Value("int64"), "tokens": Value("int64")}
)


@dataclass(frozen=True)
class Pieces:
    """The pieces of some texts, in order. Every text has at least one, and none is empty."""

    input_ids: list[list[int]]
    document: np.ndarray  # the position of each piece's text
    tokens: np.ndarray  # how many of each piece's tokens are the writer's


def _special_tokens(tokenizer: PreTrainedTokenizerBase) -> tuple[list[int], list[int]]:
    """What the tokenizer puts before and after a text."""
    sample = tokenizer("a", return_special_tokens_mask=True)
    ids, special = sample["input_ids"], sample["special_tokens_mask"]
    return ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]


class TextSplitter:
    """Cuts texts by tokens into pieces of at most `max_tokens`, or of the model's limit if lower.

    Each piece is framed by the tokenizer's special tokens. For a `causal` language model it opens
    with a start token instead, so that its first word is predicted too.
    """

    def __init__(self, checkpoint: str | Path, max_tokens: int, causal: bool = False) -> None:
        self.tokenizer = tokenizer = load_tokenizer(checkpoint)
        self.size = min(max_tokens, tokenizer.model_max_length)
        starts = (tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.pad_token_id)
        start = [token for token in starts if token is not None][:1]
        frame: tuple[list[int], list[int]] = (start, []) if causal else _special_tokens(tokenizer)
        self.prefix, self.suffix = frame
        self.room = self.size - len(self.prefix) - len(self.suffix)  # for the writer's tokens

    def split(self, texts: Sequence[str]) -> Pieces:
        encoded = self.tokenizer(list(texts), **_WHOLE_TEXT)["input_ids"] if len(texts) else []
        input_ids, document, tokens = [], [], []
        for position, ids in enumerate(encoded):
            for piece in cut_tokens(ids, self.size, self.prefix, self.suffix):
                # A model cannot run on nothing, which is what GPT-2 makes of an empty text.
                input_ids.append(piece or [self.tokenizer.pad_token_id])
                document.append(position)
                tokens.append(len(piece) - len(self.prefix) - len(self.suffix))
        return Pieces(input_ids, np.array(document, dtype=np.int64), np.array(tokens, dtype=np.int64))

    def spans(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Per text, an array [tokens, 2] of the character offsets of the tokens that `split` shares out."""
        encoded = (self.tokenizer(text, return_offsets_mapping=True, **_WHOLE_TEXT) for text in texts)
        return [np.array(text["offset_mapping"], dtype=np.int64).reshape(-1, 2) for text in encoded]

    def dataset(self, documents: Dataset, **by_document: np.ndarray) -> Dataset:
        """One row per piece, with the fields of `Pieces`. It stays on disk if the documents are.

        Each of `by_document` becomes a column, in which a piece has the value of its document.
        """

        def split_batch(texts: list[str], rows: list[int]) -> dict[str, Any]:
            pieces = self.split(texts)
            return {**vars(pieces), "document": np.asarray(rows)[pieces.document]}

        # Left to itself, `.map` would return old rows after the code that it calls has changed.
        inputs = (VERSION, data_digest(documents), self.tokenizer, self.size, self.prefix, self.suffix)
        with quiet():
            rows = documents.map(
                split_batch,
                batched=True,
                with_indices=True,
                input_columns="text",
                remove_columns=documents.column_names,
                features=_FEATURES,
                new_fingerprint=Hasher.hash(inputs),
            )
        for name, values in by_document.items():
            rows = rows.add_column(name, values[column(rows, "document")])
        return rows

    def pad(self, input_ids: Sequence[Sequence[int]]) -> BatchEncoding:
        """`input_ids` and `attention_mask`, padded only to the longest piece among them."""
        padded = self.tokenizer.pad({"input_ids": input_ids}, return_attention_mask=True, verbose=False)
        return BatchEncoding({name: torch.from_numpy(np.array(rows)) for name, rows in padded.items()})


# `Trainer.predict` is not used, because some training flags shuffle or drop its rows.
def batches_by_length(lengths: Sequence[int], batch_tokens: int) -> list[np.ndarray]:
    """Row numbers in batches of at most `batch_tokens` padded tokens, or of one row.

    The longest come first, so that a lack of memory shows at once.
    """
    order = np.argsort(-np.asarray(lengths, dtype=np.int64), kind="stable")
    batches, start = [], 0
    while start < len(order):
        size = max(1, batch_tokens // max(1, lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches


def score_in_order(
    lengths: Sequence[int],
    score_rows: Callable[[np.ndarray], torch.Tensor],
    width: int,
    batch_tokens: int | None = None,
) -> np.ndarray:
    """A float32 array [rows, width], from `score_rows` called on batches of row numbers.

    Under a launch, every process must call this with the same rows. Each scores its share, and
    all get the whole result.
    """
    batches = batches_by_length(lengths, batch_tokens or (2048 if cpu_only() else 16384))
    share = batches[process_state().process_index :: world_size()]
    with torch.no_grad():
        results = [(rows, score_rows(rows).float().cpu().numpy()) for rows in track(share, "Scoring")]
    scores = np.zeros((len(lengths), width), dtype=np.float32)
    times_scored = np.zeros(len(lengths), dtype=np.int64)
    for rows, values in from_all_processes(results):
        scores[rows] = values
        times_scored[rows] += 1
    if (times_scored != 1).any():
        raise RuntimeError("The processes of this launch were given different texts to score.")
    return scores
