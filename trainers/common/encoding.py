"""Texts as pieces of token ids, for training and for scoring."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from datasets import Dataset, Features, List, Value
from datasets.fingerprint import Hasher
from transformers import PreTrainedTokenizerBase

from nativelang.core.documents import data_digest
from nativelang.core.version import VERSION
from nativelang.core.windows import cut_tokens
from nativelang.trainers.common.quiet import quiet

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


class Cutter:
    """Cuts texts by tokens into pieces of at most `max_tokens`, or of the model's limit if lower.

    Each piece is framed by the tokenizer's special tokens, or by `frame` (before, after) if given.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        max_tokens: int,
        frame: tuple[list[int], list[int]] | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self.size = min(max_tokens, tokenizer.model_max_length)
        self.prefix, self.suffix = frame or _special_tokens(tokenizer)

    def cut(self, texts: Sequence[str]) -> Pieces:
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
        """Per text, an array [tokens, 2] of the character offsets of the tokens that `cut` shares out."""
        encoded = (self.tokenizer(text, return_offsets_mapping=True, **_WHOLE_TEXT) for text in texts)
        return [np.array(text["offset_mapping"], dtype=np.int64).reshape(-1, 2) for text in encoded]

    def dataset(self, documents: Dataset) -> Dataset:
        """One row per piece, with the fields of `Pieces`. It stays on disk if the documents are."""

        def cut_batch(texts: list[str], rows: list[int]) -> dict[str, Any]:
            pieces = self.cut(texts)
            return {**vars(pieces), "document": np.asarray(rows)[pieces.document]}

        # Left to itself, `.map` would return old rows after the code that it calls has changed.
        inputs = (VERSION, data_digest(documents), self.tokenizer, self.size, self.prefix, self.suffix)
        with quiet():
            return documents.map(
                cut_batch,
                batched=True,
                with_indices=True,
                input_columns="text",
                remove_columns=documents.column_names,
                features=_FEATURES,
                new_fingerprint=Hasher.hash(inputs),
            )

    def pad(self, input_ids: Sequence[Sequence[int]]) -> dict[str, torch.Tensor]:
        """`input_ids` and `attention_mask`, padded only to the longest piece among them."""
        rows = [torch.tensor(piece, dtype=torch.long) for piece in input_ids]

        def stack(tensors: list[torch.Tensor], filler: int) -> torch.Tensor:
            return torch.nn.utils.rnn.pad_sequence(tensors, True, filler, self.tokenizer.padding_side)

        return {
            "input_ids": stack(rows, self.tokenizer.pad_token_id),
            "attention_mask": stack([torch.ones_like(row) for row in rows], 0),
        }
