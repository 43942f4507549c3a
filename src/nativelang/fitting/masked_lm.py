"""Go on training a masked LM on unlabelled text, and save the checkpoint."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from transformers import AutoModelForMaskedLM, set_seed

from nativelang.core import Documents, InputError, column, is_main_process
from nativelang.core.documents import data_digest, data_digests, without_labels
from nativelang.core.options import publishable_values
from nativelang.core.progress import wait_for_everyone
from nativelang.core.version import library_versions
from nativelang.fitting.teacher import inherited_corpora, inherited_histories
from nativelang.methods.contract import Context
from nativelang.model_cards.card import write_checkpoint_card
from nativelang.model_cards.history import History
from nativelang.splits.authors import author_groups, choose_held_out, split_by_mask
from nativelang.splits.overlap import join_writers
from nativelang.storage.files import new_folder, write_json
from nativelang.storage.manifest import CHECKPOINT_RECORD, checksums_of
from nativelang.storage.resuming import start_run
from nativelang.trainers.language_modeling import MaskedLMTrainer
from nativelang.trainers.options import MaskedLMOptions
from nativelang.trainers.pretrained import add_lora, load_model, merge_lora, save_checkpoint
from nativelang.trainers.tokenization import TextSplitter

FORMAT_VERSION = 1
RECORD = CHECKPOINT_RECORD

Losses = dict[str, float | None]


def train_masked_lm(
    documents: Documents,
    options: MaskedLMOptions,
    context: Context,
    out: Path,
    resume: bool = False,
    overwrite: bool = False,
) -> Losses:
    """Write a plain Hugging Face checkpoint into `out`, with a record of how it was trained.

    Returns the held-out loss per masked token `before` and `after`, or None if no author was held out.
    """
    documents = without_labels(documents)
    train, validation = documents, None
    if share := options.validation_share:
        groups = author_groups(join_writers(documents))
        held_out = choose_held_out([""] * len(documents), groups, share, context.seed)
        train, validation, _ = split_by_mask(documents, held_out)
    settings = {"options": asdict(options), "seed": context.seed, "flags": dict(context.training_arguments)}
    with start_run(out, RECORD, settings | {"data": data_digests(documents)}, resume, overwrite) as scratch:
        context = replace(context, work_dir=scratch, resume=resume)
        splitter = TextSplitter(options.model, options.max_tokens)
        rows, eval_rows = _pieces_with_text(splitter, train), _pieces_with_text(splitter, validation)
        if rows is None:
            raise InputError("The training texts are all empty. Check --text-column.")
        set_seed(context.seed)
        model = add_lora(load_model(AutoModelForMaskedLM, options.model), options.lora_rank)
        trainer = MaskedLMTrainer(model, splitter, options, context, rows, eval_rows)
        losses = {"before": eval_rows and trainer.validation_metrics(eval_rows)["loss"]}
        model = trainer.run()
        losses["after"] = eval_rows and trainer.validation_metrics(eval_rows)["loss"]
        if is_main_process():
            # The saved tokenizer must read "[MASK]" as a mask again, or fill-mask could not use it.
            tokenizer = splitter.tokenizer
            tokenizer.split_special_tokens = tokenizer.init_kwargs["split_special_tokens"] = False
            history = History.of_training(documents, data_digest(documents), inherited_histories(options))
            with new_folder(out, overwrite, RECORD) as folder:
                save_checkpoint(merge_lora(model), tokenizer, folder)
                history.write_public(folder)
                _write_record(folder, documents, options, context.seed, losses)
                write_checkpoint_card(folder)
                history.write_private(out)
        wait_for_everyone()
    return losses


def _pieces_with_text(splitter: TextSplitter, documents: Documents | None) -> Documents | None:
    if not documents:
        return None
    pieces = splitter.dataset(documents)
    return pieces.select(np.flatnonzero(column(pieces, "tokens"))) or None


def _write_record(folder: Path, data: Documents, options: MaskedLMOptions, seed: int, losses: Losses) -> None:
    record = {
        "options": publishable_values(options),
        "seed": seed,
        "documents": len(data),
        "corpora": sorted(set(column(data, "corpus"))),
        "checkpoint_corpora": inherited_corpora(options),
        "data_digest": data_digest(data),
        "held_out_loss": losses,
        "versions": library_versions(),
        "files": sorted(path.name for path in folder.iterdir()),
        "checksums": checksums_of(folder),
    }
    write_json(folder / RECORD, record, FORMAT_VERSION)
