"""The `classifier` method: a fine-tuned sequence classifier that reads a text in pieces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from nativelang.core.documents import Documents
from nativelang.core.errors import InputError
from nativelang.core.options import option
from nativelang.methods.contract import Method
from nativelang.methods.pieces import PieceScores
from nativelang.trainers.common.options import SequenceOptions

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from nativelang.trainers.common.splitter import TextSplitter


@dataclass(frozen=True)
class ClassifierOptions(SequenceOptions):
    class_weights: bool = option(True, "give every L1 the same total weight in the loss")


class Classifier(Method[SequenceOptions]):
    options_class: ClassVar[type[SequenceOptions]] = ClassifierOptions

    model: PreTrainedModel
    splitter: TextSplitter
    _in_int8 = False

    def tells_genres(self) -> bool:
        return True

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        from nativelang.trainers.classifier.trainer import ClassifierTrainer

        model = self._new_model()
        genres = {"genre": self.genre_numbers(train)} if self.context.genres else {}
        pieces = self._labelled_pieces(train, **genres), self._labelled_pieces(validation)
        trainer = ClassifierTrainer(model, self.splitter, self.options, self.context, *pieces)
        self.model = self._merged(trainer.run())

    def score(self, texts: Sequence[str]) -> PieceScores:
        from nativelang.trainers.classifier.model import piece_logits
        from nativelang.trainers.common.hardware import autocast

        pieces = self.splitter.split(texts)
        with autocast(self.options.scoring_precision, self.model.device):
            logits = piece_logits(self.model, self.splitter, pieces.input_ids, len(self.labels))
        return PieceScores(logits, pieces.document, pieces.tokens)

    def save(self, folder: Path) -> None:
        from nativelang.trainers.common.pretrained import save_checkpoint

        if self._in_int8:
            raise InputError("A model that runs in int8 cannot be saved. Load it without int8 first.")
        save_checkpoint(self.model, self.splitter.tokenizer, folder)

    def load(self, folder: Path) -> None:
        from nativelang.trainers.classifier.model import load_classifier
        from nativelang.trainers.common.splitter import TextSplitter

        self.splitter = TextSplitter(folder, self.options.max_tokens)
        self.model = load_classifier(folder, self.labels, self.options.scoring_precision)

    def use_int8(self) -> None:
        from nativelang.trainers.classifier.model import quantize

        # The head is too small to gain from it, and its rounding would go straight into the scores.
        quantize(self.model.cpu().float().base_model)
        self._in_int8 = True
        self.options = replace(self.options, scoring_precision="float32")

    def _new_model(self, full_weights: bool = False) -> PreTrainedModel:
        """The checkpoint with a head for our labels, and adapters if they were asked for."""
        from transformers import AutoModelForSequenceClassification, set_seed

        from nativelang.trainers.common.pretrained import add_lora, load_model
        from nativelang.trainers.common.splitter import TextSplitter

        self.splitter = TextSplitter(self.options.model, self.options.max_tokens)
        set_seed(self.context.seed)
        model = load_model(
            AutoModelForSequenceClassification,
            self.options.model,
            # Weights that are trained stay in float32, since small updates would be rounded away.
            precision=self.options.precision if self.options.lora_rank else "float32",
            four_bit=self.options.four_bit and not full_weights,
            id2label=dict(enumerate(self.labels)),
            label2id={label: number for number, label in enumerate(self.labels)},
            problem_type="single_label_classification",
            pad_token_id=self.splitter.tokenizer.pad_token_id,
            ignore_mismatched_sizes=True,
        )
        # Whatever sits between the encoder and the logits may be new, and must then be trained whole.
        weighted = [(name, child) for name, child in model.named_children() if list(child.parameters())]
        head = [name for name, child in weighted if child is not model.base_model]
        return add_lora(model, self.options.lora_rank, task_type="SEQ_CLS", modules_to_save=[*head, "pooler"])

    def _merged(self, trained: PreTrainedModel) -> PreTrainedModel:
        """A plain model. Adapters of 4-bit weights go into the full ones, where they are not rounded off."""
        from nativelang.trainers.common.hardware import device
        from nativelang.trainers.common.pretrained import copy_adapters, merge_lora

        if self.options.four_bit:
            trained = copy_adapters(trained, self._new_model(full_weights=True))
        return merge_lora(trained).to(device()).eval()

    def _labelled_pieces(self, documents: Documents | None, **more: np.ndarray) -> Documents | None:
        if not documents:
            return None
        return self.splitter.dataset(documents, labels=self.label_numbers(documents), **more)
