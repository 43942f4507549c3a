"""The `classifier` method: a fine-tuned sequence classifier that reads a text in pieces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nativelang.core.documents import column
from nativelang.core.errors import InputError
from nativelang.core.method import Method
from nativelang.core.options import option
from nativelang.core.pieces import PieceScores
from nativelang.trainers.common.options import NeuralOptions

if TYPE_CHECKING:
    from datasets import Dataset
    from transformers import PreTrainedModel

    from nativelang.trainers.common.encoding import Cutter


@dataclass(frozen=True)
class ClassifierOptions(NeuralOptions):
    # Class weights even out the L1s inside the model, so plain `pipeline` gives the same top label.
    offsets: bool = False
    class_weights: bool = option(True, "give every L1 the same total weight in the loss")


def spread_over_pieces(pieces: Dataset, name: str, values: np.ndarray) -> Dataset:
    """`pieces` with a new column, in which each has the value of its document."""
    return pieces.add_column(name, values[np.array(column(pieces, "document"))])


class Classifier(Method[ClassifierOptions]):
    options_class = ClassifierOptions

    model: PreTrainedModel
    cutter: Cutter
    _in_int8 = False

    def fit(self, train: Dataset, validation: Dataset | None, target: Dataset | None) -> None:
        from nativelang.trainers.classifier.trainer import ClassifierArguments, ClassifierTrainer
        from nativelang.trainers.common.adapters import merge_lora
        from nativelang.trainers.common.arguments import training_arguments

        model = self._new_model()
        with training_arguments(ClassifierArguments, **self._argument_inputs(model, validation)) as arguments:
            trainer = ClassifierTrainer(
                model=model, args=arguments, **self._trainer_inputs(train, validation)
            )
            self.model = merge_lora(trainer.run(self.context.resume))

    def score(self, texts: Sequence[str]) -> PieceScores:
        from nativelang.trainers.classifier.trainer import piece_logits
        from nativelang.trainers.common.hardware import autocast

        pieces = self.cutter.cut(texts)
        with autocast(self.options.scoring_precision, self.model.device):
            logits = piece_logits(self.model, self.cutter, pieces.input_ids, len(self.labels))
        return PieceScores(logits, pieces.document, pieces.tokens)

    def save(self, folder: Path) -> None:
        from nativelang.trainers.common.pretrained import save_checkpoint

        if self._in_int8:
            raise InputError(
                "A model that runs in int8 cannot be saved. Load it without int8, and save that."
            )
        save_checkpoint(self.model, self.cutter.tokenizer, folder)

    def load(self, folder: Path) -> None:
        from transformers import AutoModelForSequenceClassification

        from nativelang.trainers.classifier.first_token import keep_first_token
        from nativelang.trainers.common.encoding import Cutter
        from nativelang.trainers.common.hardware import device
        from nativelang.trainers.common.pretrained import load_model, load_tokenizer

        self.cutter = Cutter(load_tokenizer(folder), self.options.max_tokens)
        self.model = load_model(AutoModelForSequenceClassification, folder, complete=True).to(device())
        if self.model.config.id2label != dict(enumerate(self.labels)):
            raise InputError(f"{folder} is damaged: config.json names other L1s. Restore it from a copy.")
        keep_first_token(self.model)

    def use_int8(self) -> None:
        from nativelang.trainers.classifier.int8 import quantize

        # The head is too small to gain from it, and its rounding would go straight into the scores.
        quantize(self.model.cpu().base_model)
        self._in_int8 = True
        self.options = replace(self.options, scoring_precision="float32")

    def _new_model(self) -> PreTrainedModel:
        """The checkpoint with a head for our labels, and adapters if they were asked for."""
        from transformers import AutoModelForSequenceClassification, set_seed

        from nativelang.trainers.common.adapters import add_lora
        from nativelang.trainers.common.encoding import Cutter
        from nativelang.trainers.common.pretrained import load_model, load_tokenizer

        self.cutter = Cutter(load_tokenizer(self.options.model), self.options.max_tokens)
        set_seed(self.context.seed)
        model = load_model(
            AutoModelForSequenceClassification,
            self.options.model,
            id2label=dict(enumerate(self.labels)),
            label2id={label: number for number, label in enumerate(self.labels)},
            problem_type="single_label_classification",
            pad_token_id=self.cutter.tokenizer.pad_token_id,
            ignore_mismatched_sizes=True,
        )
        # Whatever sits between the encoder and the logits may be new, and must then be trained whole.
        weighted = [(name, child) for name, child in model.named_children() if list(child.parameters())]
        head = [name for name, child in weighted if child is not model.base_model]
        return add_lora(model, self.options.lora_rank, task_type="SEQ_CLS", modules_to_save=[*head, "pooler"])

    def _argument_inputs(self, model: PreTrainedModel, validation: Dataset | None) -> dict[str, Any]:
        metric = "macro_f1" if self.context.metrics else "loss"
        return {
            "options": self.options,
            "context": self.context,
            "width": model.config.get_text_config().hidden_size,
            "best_by": metric if validation else None,
            "class_weights": self.options.class_weights,
            "pooling": self.options.pooling,
        }

    def _trainer_inputs(self, train: Dataset, validation: Dataset | None) -> dict[str, Any]:
        return {
            "train_dataset": self._labelled_pieces(train),
            "eval_dataset": self._labelled_pieces(validation) if validation else None,
            "cutter": self.cutter,
            "label_count": len(self.labels),
            "metrics": self.context.metrics,
        }

    def _labelled_pieces(self, documents: Dataset) -> Dataset:
        return spread_over_pieces(self.cutter.dataset(documents), "labels", self.label_numbers(documents))
