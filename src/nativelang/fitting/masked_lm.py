"""Go on training a masked LM on unlabelled text, and save the checkpoint."""

from dataclasses import asdict, replace
from pathlib import Path

from nativelang.core.documents import Documents, column, data_digest, data_digests, without_labels
from nativelang.core.options import publishable_values
from nativelang.core.progress import is_main_process, wait_for_everyone
from nativelang.core.version import library_versions
from nativelang.fitting.teacher import inherited_histories
from nativelang.methods.contract import Context
from nativelang.model_cards.card import write_checkpoint_card
from nativelang.model_cards.history import History
from nativelang.model_cards.provenance import checkpoint_corpora
from nativelang.splits.authors import author_groups, choose_held_out, split_by_mask
from nativelang.splits.overlap import join_writers
from nativelang.storage.files import new_folder, write_json
from nativelang.storage.manifest import CHECKPOINT_RECORD, checksums_of
from nativelang.storage.resuming import start_run
from nativelang.trainers.common.pretrained import save_checkpoint
from nativelang.trainers.masked_lm.training import ContinuedModel, MaskedLMOptions, continue_training

FORMAT_VERSION = 1
RECORD = CHECKPOINT_RECORD


def train_masked_lm(
    documents: Documents,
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
        groups = author_groups(join_writers(documents))
        held_out = choose_held_out([""] * len(documents), groups, share, context.seed)
        train, validation, _ = split_by_mask(documents, held_out)
    settings = {"options": asdict(options), "seed": context.seed, "flags": dict(context.training_arguments)}
    with start_run(out, RECORD, settings | {"data": data_digests(documents)}, resume, overwrite) as scratch:
        context = replace(context, work_dir=scratch, resume=resume)
        result = continue_training(train, validation, options, context)
        record = {
            "options": publishable_values(options),
            "seed": context.seed,
            "documents": len(documents),
            "corpora": sorted(set(column(documents, "corpus"))),
            "checkpoint_corpora": checkpoint_corpora(options.model),
            "data_digest": data_digest(documents),
            "held_out_loss": {"before": result.loss_before, "after": result.loss_after},
            "versions": library_versions(),
        }
        if is_main_process():
            history = History.of_training(documents, data_digest(documents), inherited_histories(options))
            with new_folder(out, overwrite, RECORD) as folder:
                save_checkpoint(result.model, result.tokenizer, folder)
                history.write_public(folder)
                record["files"] = sorted(path.name for path in folder.iterdir())
                record["checksums"] = checksums_of(folder)
                write_json(folder / RECORD, record, FORMAT_VERSION)
                write_checkpoint_card(folder)
                history.write_private(out)
        wait_for_everyone()
    return result
