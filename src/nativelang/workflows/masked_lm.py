"""Go on training a masked LM on unlabelled text, and save the checkpoint."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from nativelang.core.documents import data_digest, without_labels
from nativelang.core.method import Context
from nativelang.core.processes import is_main_process, wait_for_everyone
from nativelang.core.splits import author_groups, choose_held_out, split_by_mask
from nativelang.core.storage import new_folder, write_json
from nativelang.core.version import library_versions
from nativelang.trainers.masked_lm import ContinuedModel, MaskedLMOptions, continue_training
from nativelang.trainers.pretrained import save_checkpoint
from nativelang.workflows.runs import start_run

if TYPE_CHECKING:
    from datasets import Dataset

FORMAT_VERSION = 1
RECORD = "masked_lm.json"


def train_masked_lm(
    documents: Dataset,
    options: MaskedLMOptions,
    context: Context,
    out: Path,
    resume: bool = False,
    overwrite: bool = False,
) -> ContinuedModel:
    """Write a plain Hugging Face checkpoint into `out`, with a record of how it was trained."""
    documents = without_labels(documents)
    train, validation = documents, None
    if share := options.validation_share:
        held_out = choose_held_out([""] * len(documents), author_groups(documents), share, context.seed)
        train, validation, _ = split_by_mask(documents, held_out)
    settings = {"options": asdict(options), "seed": context.seed, "flags": dict(context.training_arguments)}
    with start_run(out, RECORD, settings, [documents], resume, overwrite) as run:
        context = replace(context, work_dir=run.scratch, resume=resume)
        result = continue_training(train, validation, options, context)
        record = {
            "options": settings["options"],
            "seed": context.seed,
            "documents": len(documents),
            "data_digest": data_digest(documents),
            "held_out_loss": {"before": result.loss_before, "after": result.loss_after},
            "versions": library_versions(),
        }
        if is_main_process():
            with new_folder(out, overwrite, RECORD) as folder:
                save_checkpoint(result.model, result.tokenizer, folder)
                write_json(folder / RECORD, record, FORMAT_VERSION)
        wait_for_everyone()
    return result
