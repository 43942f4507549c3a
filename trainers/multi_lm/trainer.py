"""The Trainer for one language model, causal or masked."""

from typing import Any

import numpy as np
import torch

from nativelang.trainers.common.language_model import output_weights
from nativelang.trainers.common.trainer import TokenLossTrainer
from nativelang.trainers.multi_lm.method import MultiLMOptions
from nativelang.trainers.multi_lm.task import PredictionTask, token_losses


def _stop_dropout(module: torch.nn.Module) -> None:
    if isinstance(module, torch.nn.Dropout):
        module.p = 0.0
    # OPT, Llama and others keep a plain rate instead, for a function that they call.
    for name, value in vars(module).items():
        if "dropout" in name and isinstance(value, float):
            setattr(module, name, 0.0)


class LanguageModelTrainer(TokenLossTrainer):
    """Trains a model from `load_body`."""

    options: MultiLMOptions

    def __init__(self, model: torch.nn.Module, task: PredictionTask, *args: Any, **kwargs: Any) -> None:
        super().__init__(model, task.splitter, *args, **kwargs)
        # The Trainer would write the tokenizer's stand-in pad token into the model's config.
        self.processing_class = None
        self.task, self.passes = task, task.passes
        if not self.options.dropout:
            self.model.apply(_stop_dropout)
        frozen = not self.model.get_output_embeddings().weight.requires_grad
        self._frozen_output = output_weights(self.model, task.vocabulary) if frozen else None

    def settings(self) -> dict[str, Any]:
        # The output layer is used outside `forward`, where the search would call it unused.
        return {"ddp_find_unused_parameters": False}

    def piece_losses(
        self, model: torch.nn.Module, pieces: list[list[int]], draws: np.ndarray
    ) -> torch.Tensor:
        output = self._frozen_output or output_weights(self.model, self.task.vocabulary)
        # Accelerate's own autocast ends with the model's `forward`, before the output layer.
        with self.accelerator.autocast():
            return token_losses(model, output, self.task.batch(pieces, self.args.device)).sum(dim=1)
