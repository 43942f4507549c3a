"""The options that the neural methods share. `--help` reads this module, so it imports no library."""

from dataclasses import dataclass
from typing import Literal

from nativelang.core.errors import InputError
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
