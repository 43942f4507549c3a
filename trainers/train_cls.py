"""Fine-tune a sequence classifier, such as BERT, to tell a writer's L1.

    accelerate launch trainers/train_cls.py --data essays.csv --output_dir model

`nativelang train --method classifier` runs the same class. For your own loss, add --set trainer=module:name.
"""

if __name__ == "__main__":
    from nativelang.cli.main import run_script

    run_script(__file__)  # runs `main` below, and reports a mistake or a missing library in one line

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from datasets import Dataset
from peft import get_peft_model_state_dict, set_peft_model_state_dict
from transformers import AutoModelForSequenceClassification, PreTrainedModel, Trainer, set_seed

from nativelang.core import Documents, InputError, column, log
from nativelang.methods.contract import Method
from nativelang.methods.own_code import imported
from nativelang.methods.pieces import PieceScores, log_softmax, pool
from nativelang.storage.hub import hub_checkpoint
from nativelang.trainers import pretrained
from nativelang.trainers.base_trainer import BaseTrainer
from nativelang.trainers.hardware import autocast, device
from nativelang.trainers.int8 import quantize
from nativelang.trainers.options import ClassifierOptions, LabelLossOptions, SequenceOptions
from nativelang.trainers.tokenization import TextSplitter, score_in_order

# An L1 that a genre lacks keeps this share of it, so that its logit there does not run free.
_LEAST_SHARE = 0.01
_NEAR_CHANCE = 0.97  # a training loss above this share of the loss of guessing
_READ_THE_FIRST_TOKEN = ("bert", "roberta", "xlm-roberta")
# In larger batches a base-size model's activations outgrow the caches, and are paged in afresh at each layer.
_CPU_BATCH_TOKENS = 512
# In the model's own folder, transformers would load the adapter in place of the merged weights.
_ADAPTER = "adapter"


def main(argv: Sequence[str] | None = None) -> None:
    from nativelang.cli import script  # not at the top, since loading a saved model imports this file

    args, plan = script.parse_arguments("classifier", Classifier, argv)
    data = script.load_data(args, plan)
    # This holds out some authors, calls `fit` below, and calibrates on their logits from `score`.
    script.train_and_save(args, plan, *data)
    script.push_to_hub(args)


class Classifier(Method[SequenceOptions]):
    """The `classifier` method. It cuts a text into pieces, and each piece is one example."""

    options_class: ClassVar[type[SequenceOptions]] = ClassifierOptions

    model: PreTrainedModel
    splitter: TextSplitter
    _adapter: Mapping[str, bytes] = {}  # its files, for plain PEFT
    _in_int8 = False

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        self.splitter = TextSplitter(self.options.model, self.options.max_tokens)
        genres = {"genre": self.genre_numbers(train)} if self.context.genres and self.tells_genres() else {}
        trainer = trainer_class(vars(self.options).get("trainer"))(
            model=self.new_model(),
            splitter=self.splitter,
            options=self.options,
            context=self.context,
            train_dataset=self.tokenize(train, **genres),
            eval_dataset=self.tokenize(validation),
        )
        self.model = self.merge_adapters(trainer.run())

    def tokenize(self, documents: Documents | None, **columns: np.ndarray) -> Dataset | None:
        """One row per piece, with its text's label and its value in each of `columns`."""
        if not documents:
            return None
        return self.splitter.dataset(documents, labels=self.label_numbers(documents), **columns)

    def new_model(self, full_weights: bool = False) -> PreTrainedModel:
        """The checkpoint with a head for our labels, and LoRA adapters if they were asked for."""
        set_seed(self.context.seed)
        model = pretrained.load_model(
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
        head = [name for name, child in weighted if child is not model.base_model] + ["pooler"]
        return pretrained.add_lora(model, self.options.lora_rank, task_type="SEQ_CLS", modules_to_save=head)

    def merge_adapters(self, trained: PreTrainedModel) -> PreTrainedModel:
        """A plain model. Adapters of 4-bit weights go into the full ones, where they are not rounded off."""
        if self.options.four_bit:
            adapters = get_peft_model_state_dict(trained, save_embedding_layers=False)
            trained = self.new_model(full_weights=True)
            set_peft_model_state_dict(trained, adapters)
        if self.options.lora_rank:
            self._adapter = pretrained.adapter_files(trained, hub_checkpoint(self.options.model))
        return pretrained.merge_lora(trained).to(device()).eval()

    def score(self, texts: Sequence[str]) -> PieceScores:
        pieces = self.splitter.split(texts)
        with autocast(self.options.scoring_precision, self.model.device):
            logits = piece_logits(self.model, self.splitter, pieces.input_ids, len(self.labels))
        return PieceScores(logits, pieces.document, pieces.tokens)

    def save(self, folder: Path) -> None:
        if self._in_int8:
            raise InputError("A model that runs in int8 cannot be saved. Load it without int8 first.")
        pretrained.save_checkpoint(self.model, self.splitter.tokenizer, folder)
        pretrained.write_adapter(self._adapter, folder / _ADAPTER)

    def load(self, folder: Path) -> None:
        self.splitter = TextSplitter(folder, self.options.max_tokens)
        loading: dict[str, Any] = {"complete": True, "precision": self.options.scoring_precision}
        model = pretrained.load_model(AutoModelForSequenceClassification, folder, **loading)
        if model.config.id2label != dict(enumerate(self.labels)):
            raise InputError(f"{folder} is damaged: config.json names other L1s. Restore it from a copy.")
        self._adapter = {path.name: path.read_bytes() for path in (folder / _ADAPTER).glob("adapter_*")}
        keep_first_token(model)
        self.model = model.to(device())

    def use_int8(self) -> None:
        # The head is too small to gain from it, and its rounding would go straight into the scores.
        quantize(self.model.cpu().float().base_model)
        self._in_int8 = True
        self.options = replace(self.options, scoring_precision="float32")

    def tells_genres(self) -> bool:
        return not vars(self.options).get("trainer")


class DocumentTrainer(BaseTrainer):
    """Evaluates a classifier on whole documents, since those are what it will be asked about."""

    def best_metric(self) -> str:
        return "macro_f1" if self.context.metrics else "loss"

    def validation_metrics(self, rows: Dataset) -> dict[str, float]:
        document, tokens, labels = (np.array(column(rows, name)) for name in ("document", "tokens", "labels"))
        count = self.model_config.num_labels
        logits = piece_logits(self.model.eval(), self.splitter, column(rows, "input_ids"), count)
        pieces = PieceScores(logits, document, tokens)
        true = labels[np.unique(document, return_index=True)[1]]
        losses = -log_softmax(pool(pieces, "logit"))[np.arange(len(true)), true]
        figures = {"loss": np.mean(losses * balanced_weights(true, count)[true])}
        if self.context.metrics:
            figures |= self.context.metrics(true, pool(pieces, "logit", self.options.pooling).argmax(axis=1))
        return figures


class ClassifierTrainer(DocumentTrainer):
    """Class-weighted cross-entropy. Rows have a `labels` column, and `genre` if there are several."""

    options: LabelLossOptions

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        count, labels = self.model_config.num_labels, np.array(column(self.train_dataset, "labels"))
        weights = balanced_weights(labels, count) if self.options.class_weights else np.ones(count)
        self.class_weights = torch.tensor(weights, dtype=torch.float32, device=self.args.device)
        shares = np.bincount(labels, weights[labels]) / len(labels)
        self._chance_loss = -np.mean(weights[labels] * np.log(shares[labels]))
        if "genre" in self.train_dataset.column_names:
            genres = np.array(column(self.train_dataset, "genre"))
            totals = np.zeros((genres.max() + 1, count))
            np.add.at(totals, (genres, labels), weights[labels])
            shares = totals / totals.sum(axis=1, keepdims=True).clip(min=1e-9)
            self._log_shares = self.class_weights.new_tensor(np.log(shares + _LEAST_SHARE))

    def collate(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        """The batch that a stock Trainer has, which a user's `compute_loss` can pass to the model."""
        batch = super().collate(rows)
        kept = {name: batch[name] for name in ("labels", "genre") if name in batch}
        return {**self.splitter.pad(batch["pieces"]), **kept}

    def compute_loss(
        self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, *_: Any, **__: Any
    ) -> Any:
        outputs = model(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"])
        # The loss is told each L1's share of the genre, so the model gains nothing by learning it.
        shift = self._log_shares[inputs["genre"]] if "genre" in inputs else 0
        loss = self.label_loss(outputs["logits"] + shift, inputs["labels"])
        return (loss, outputs) if return_outputs else loss

    def label_loss(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        # cross_entropy's own `weight` divides by each batch's total weight, which would make the
        # update depend on how a batch is split among processes and accumulation steps.
        losses = torch.nn.functional.cross_entropy(
            logits.float(), labels, reduction="none", label_smoothing=self.args.label_smoothing_factor
        )
        return (losses * self.class_weights[labels]).mean()

    def run(self) -> torch.nn.Module:
        model = super().run()
        history = self.state.log_history
        losses = [entry.get("label_loss", entry["loss"]) for entry in history if "loss" in entry]
        is_our_loss = not vars(self.options).get("trainer")
        if is_our_loss and losses and losses[-1] > _NEAR_CHANCE * self._chance_loss:
            log.warning(
                f"Training ended near chance: its loss is {losses[-1]:.2f}, and guessing gives "
                f"{self._chance_loss:.2f}. Try more epochs (--set epochs=10), a learning_rate other than "
                f"{self.args.learning_rate:.1g}, or with few texts --method distilled."
            )
        return model


def trainer_class(reference: str | None) -> type[ClassifierTrainer]:
    """Ours, with the user's methods on top. So their `super()` reaches ours, also from a plain Trainer."""
    if reference is None:
        return ClassifierTrainer
    if not (isinstance(own := imported(reference), type) and issubclass(own, Trainer)):
        raise InputError(f"{reference} is no Trainer. Give a subclass of transformers.Trainer.")
    return type(own.__name__, (own, ClassifierTrainer), {})


def balanced_weights(labels: np.ndarray, count: int) -> np.ndarray:
    """A weight per class, such that the classes present weigh the same and the rows average 1."""
    sizes = np.bincount(labels, minlength=count)
    return len(labels) / (np.count_nonzero(sizes) * np.maximum(sizes, 1))


def piece_logits(
    model: torch.nn.Module, splitter: TextSplitter, input_ids: Sequence[Sequence[int]], count: int
) -> np.ndarray:
    """The logits of each piece, in the order given."""
    where = next(model.parameters()).device

    def score_rows(rows: np.ndarray) -> torch.Tensor:
        return model(**splitter.pad([input_ids[row] for row in rows]).to(where))["logits"]

    batch_tokens = _CPU_BATCH_TOKENS if where.type == "cpu" else None
    return score_in_order([len(piece) for piece in input_ids], score_rows, count, batch_tokens)


def keep_first_token(classifier: PreTrainedModel) -> None:
    """BERT's kind of head reads only the first token, so drop the others after the last attention."""
    config = classifier.config
    if config.model_type in _READ_THE_FIRST_TOKEN and not config.chunk_size_feed_forward:
        after_attention = classifier.base_model.encoder.layer[-1].attention.output
        after_attention.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states))
