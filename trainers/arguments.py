"""TrainingArguments, made from a method's options and the flags of the run."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from transformers import TrainingArguments

from nativelang.core import InputError, first_line, log
from nativelang.core.progress import world_size
from nativelang.methods.contract import Context
from nativelang.trainers.hardware import check_connected, choose_precision, cpu_only
from nativelang.trainers.options import NeuralOptions


@dataclasses.dataclass
class BaseArguments(TrainingArguments):
    """TrainingArguments, with checkpoints by the clock."""

    save_minutes: float = dataclasses.field(
        default=10.0, metadata={"help": "Also save a checkpoint when this long has passed without one."}
    )

    @property
    def n_gpu(self) -> int:
        """One for each process. With more the Trainer would use DataParallel, which ignores autocast."""
        return min(1, super().n_gpu)


def split_batch(batch_size: int, devices: int, device_limit: int) -> tuple[int, int]:
    """Pieces per device and accumulation steps that make up one update of `batch_size` pieces."""
    share = -(-batch_size // devices)
    per_device = max(size for size in range(1, min(share, device_limit) + 1) if share % size == 0)
    return per_device, share // per_device


def _batch_settings(options: NeuralOptions, flags: Mapping[str, Any]) -> dict[str, int]:
    if "per_device_train_batch_size" in flags:
        return {}
    devices = world_size()
    if steps := flags.get("gradient_accumulation_steps"):
        per_device = -(-options.batch_size // (devices * steps))
    else:
        per_device, steps = split_batch(options.batch_size, devices, options.device_batch_size)
    if (total := per_device * steps * devices) != options.batch_size:
        log.warning("A batch of %d does not divide evenly here, so it is %d.", options.batch_size, total)
    return {"per_device_train_batch_size": per_device, "gradient_accumulation_steps": steps}


def _schedule_settings(flags: Mapping[str, Any], best_metric: str | None, keep_best: bool) -> dict[str, Any]:
    """When to log, evaluate and save: each epoch, unless a flag counts steps.

    Evaluating and saving go together, so that the best weights are always in a checkpoint.
    """
    steps = flags.get("eval_steps") or flags.get("save_steps")
    by_steps = steps or "steps" in (flags.get("eval_strategy"), flags.get("save_strategy"))
    together = "steps" if by_steps else "epoch"
    settings = {
        "logging_strategy": "steps" if "logging_steps" in flags else "epoch",
        "save_strategy": flags.get("save_strategy", together),
        "eval_strategy": flags.get("eval_strategy", together) if best_metric else "no",
        "eval_steps": steps or 500,
        "save_steps": steps or 500,
    }
    if settings["eval_strategy"] != "no":
        settings["metric_for_best_model"] = best_metric
        settings["load_best_model_at_end"] = (
            keep_best and settings["eval_strategy"] == settings["save_strategy"]
        )
    return settings


def training_arguments(
    options: NeuralOptions, context: Context, folder: Path, width: int, best_metric: str | None, **own: Any
) -> BaseArguments:
    """The arguments for one Trainer, whose checkpoints go to `folder`.

    `width` is the model's hidden size. `best_metric` names the held-out metric that picks the weights
    to keep, such as "macro_f1" or "loss"; None means that there is no held-out data. `own` are the
    trainer's own settings, and the context's flags win over everything.
    """
    flags = context.training_arguments
    if not best_metric and flags.get("eval_strategy", "no") != "no":
        raise InputError("eval_strategy needs held-out authors. Drop it, or raise validation_share.")
    on_cpu = flags.get("use_cpu") or cpu_only()
    precision = "float32" if {"bf16", "fp16"} & set(flags) else choose_precision(options.precision, on_cpu)
    settings = {
        "learning_rate": options.rate_for(width),
        "num_train_epochs": options.epochs,
        "warmup_steps": options.warmup,
        "weight_decay": options.weight_decay,
        "seed": context.seed,
        "use_cpu": on_cpu,
        "bf16": precision == "bf16",
        "fp16": precision == "fp16",
        "dataloader_pin_memory": not on_cpu and torch.cuda.is_available(),
        # The one before the newest is kept, in case a kill leaves the newest half-written.
        "save_total_limit": 2,
        "remove_unused_columns": False,
        "report_to": "none",
        "disable_tqdm": True,
        "log_level_replica": "error",
        **_batch_settings(options, flags),
        **_schedule_settings(flags, best_metric, keep_best=options.patience > 0),
        **own,
        **flags,
    }
    try:
        # The Trainer's own push would upload a pickle, and no manifest.
        arguments = BaseArguments(**{**settings, "output_dir": str(folder), "push_to_hub": False})
    except (ValueError, TypeError, ImportError) as error:
        raise InputError(f"The training arguments cannot be used: {first_line(error)}.") from error
    check_connected(arguments.world_size)
    if not arguments.use_cpu and arguments.world_size == 1 and (gpus := torch.cuda.device_count()) > 1:
        log.info("Training on one of %d GPUs. Add --devices %d to use them all.", gpus, gpus)
    return arguments
