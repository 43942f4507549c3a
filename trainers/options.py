"""The options of the transformer methods. `--help` reads this module, so it must not import torch."""

from dataclasses import dataclass
from typing import Literal

from nativelang.core import InputError
from nativelang.core.options import option
from nativelang.methods.contract import MethodOptions

Precision = Literal["auto", "float32", "bf16", "fp16"]


@dataclass(frozen=True)
class CheckpointOptions(MethodOptions):
    """For any method that runs a pretrained model."""

    model: str = option("google-bert/bert-base-uncased", "the checkpoint: a Hub id or a folder")
    max_tokens: int = option(128, "longest piece of a text, in tokens", low=8)
    scoring_precision: Precision = option(  # noqa: RUF009
        "auto", "as `precision`, for scoring; half precision lets a score vary a little with its batch"
    )


@dataclass(frozen=True)
class NeuralOptions(CheckpointOptions):
    """For any method that fine-tunes one."""

    learning_rate: float | None = option(None, "peak rate; none picks one from the model's width", low=0)
    epochs: float = option(5, "passes over the training texts, at most", low=0.001)
    batch_size: int = option(16, "pieces per update, over all processes together", low=1)
    device_batch_size: int = option(32, "most pieces on a device at once; lower it to save memory", low=1)
    warmup: float = option(0.1, "share of the updates over which the rate rises", low=0, high=0.99)
    weight_decay: float = option(0.01, "AdamW's weight decay", low=0)
    patience: int = option(3, "epochs with no gain before stopping at the best; 0 keeps the last", low=0)
    lora_rank: int = option(0, "train LoRA adapters of this rank; 0 trains all the weights", low=0)
    precision: Precision = option(  # noqa: RUF009
        "auto", "auto (float32 on a CPU, half on a GPU), float32, bf16 or fp16"
    )

    def rate_for(self, width: int) -> float:
        """The learning rate, for a model with `width` hidden units.

        The rule meets the published rates of bert-base (3e-5) and bert-large (2e-5). Narrow models
        and adapters barely move at those, so they get more.
        """
        if self.learning_rate is not None:
            return self.learning_rate
        return min(3e-5 * (768 / width) ** 1.5 * (10 if self.lora_rank else 1), 3e-3)


@dataclass(frozen=True)
class SequenceOptions(NeuralOptions):
    """For any method that ends as a stock sequence classifier."""

    # The L1s are evened out inside the model, so plain `pipeline` gives the same top label.
    offsets: bool = False
    four_bit: bool = option(False, "with LoRA, hold the frozen weights in 4 bits during training")

    def __post_init__(self) -> None:
        if self.four_bit and not self.lora_rank:
            raise InputError("Weights in 4 bits cannot be trained. Add adapters, as in --set lora_rank=16.")


@dataclass(frozen=True)
class LabelLossOptions(SequenceOptions):
    class_weights: bool = option(True, "give every L1 the same total weight in the loss")


@dataclass(frozen=True)
class ClassifierOptions(LabelLossOptions):
    trainer: str | None = option(None, "module:name of your own Trainer subclass, for its compute_loss")


@dataclass(frozen=True)
class AdversarialOptions(LabelLossOptions):
    domains: Literal["auto", "corpus", "prompt", "domain"] = option(
        "auto", "the field to hide: corpus, prompt or domain; auto takes the first of them that varies"
    )
    weight: float = option(0.1, "weight of the domain loss; 0 gives the plain classifier", low=0)
    fooled_at: float = option(
        1.0, "a piece stops pushing once its domain's probability is this share of chance", low=0, high=1
    )
    form: Literal["reversal", "published"] = option(
        "reversal", "reversal, or published: the losses added, with no reversal or schedule"
    )
    paced: bool = option(True, "reverse a piece's gradient by how well its L1 is learnt")


@dataclass(frozen=True)
class DistilledOptions(SequenceOptions):
    model: str = "google/bert_uncased_L-2_H-128_A-2"  # BERT-tiny; larger students learnt no more
    teacher: str = option("ngram", "a method with its options ('svm cost=2'), or a saved model")
    max_tokens: int = option(26, "the window that the teacher scores and the student reads, in tokens", low=8)
    epochs: float = 8
    batch_size: int = option(4, "passages of up to 512 tokens per update, over all processes together", low=1)
    patience: int = 0


@dataclass(frozen=True)
class MaskedLMOptions(NeuralOptions):
    epochs: float = 3
    validation_share: float = 0.05
    mask_share: float = option(0.15, "share of each piece's tokens to predict", low=0.01, high=1)


@dataclass(frozen=True)
class MultiLMOptions(NeuralOptions):
    model: str = "openai-community/gpt2"
    epochs: float = 3
    batch_size: int = 8
    # A few held-out texts per L1 would stop each model at another point, and add that noise to the scores.
    patience: int = 0
    lora_rank: int = 16
    top_layers: int | None = option(
        None, "adapt only this many top layers; those below run once for all L1s", low=1
    )
    shared_epochs: float = option(1, "passes over all the L1s together, before each gets its model", low=0)
    vocabulary: int | None = option(
        8192, "predict this many of the training texts' commonest tokens; none predicts all", low=2
    )
    mask_every: int = option(
        4, "a masked LM reads each piece this often, with one token in so many hidden", low=2
    )
    balance: bool = option(True, "give an L1 with more text a lower rate, so that all move equally far")
    dropout: bool = option(False, "keep the checkpoint's dropout on in training")

    def __post_init__(self) -> None:
        if self.top_layers and not self.lora_rank:
            raise InputError("Option top_layers needs adapters. Drop it, or set lora_rank above 0.")

    def rate_for(self, width: int) -> float:
        """Each model has few updates in which to become its L1's, so these exceed a classifier's."""
        if self.learning_rate is not None:
            return self.learning_rate
        return min((1e-3 if self.lora_rank else 1e-4) * 768 / width, 3e-3)


@dataclass(frozen=True)
class ProbeOptions(CheckpointOptions):
    model: str = "openai-community/gpt2"
    max_tokens: int = 512
    directions: int = option(384, "main directions that surprises keep; features grow as its square", low=1)
    penalty: float | None = option(None, "the ridge penalty; none picks it on held-out authors", low=1e-6)
    use_extra: bool = option(True, "read the extra data too, and start from what it teaches")
    cache_gb: float = option(10, "most gigabytes of activations to keep on disk; 0 keeps none", low=0)
    reads: Literal["covariance", "surprises"] = option("covariance", "the features: covariance or surprises")
    width: int = option(512, "main directions that covariance keeps", low=1)
    layers: int | None = option(None, "layers that covariance runs; none is half", low=1)
