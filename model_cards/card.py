"""The card of a saved model: written at every save, and given its Hub id when it is pushed."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import yaml
from huggingface_hub import CardData, EvalResult, ModelCardData, RepoCard

from nativelang.core import InputError, first_line
from nativelang.core.display import render
from nativelang.core.documents import SYNTHETIC
from nativelang.core.labels import measure_name
from nativelang.dataset_scripts.corpora.catalog import known_corpora
from nativelang.methods.registry import method_options
from nativelang.metrics.score_files import ScoreTable
from nativelang.metrics.summary import measure_accuracy
from nativelang.model_cards.history import CARD, all_corpora, part_options, read_record
from nativelang.model_cards.hosting import LIGHT_METHODS, TAGS, join_card
from nativelang.storage.hub import hub_checkpoint, parse_reference
from nativelang.storage.manifest import CHECKPOINT_RECORD, Manifest, read_manifest
from nativelang.trainers.options import NeuralOptions

# These are saved as stock transformers models, which plain `pipeline` loads.
STOCK_METHODS = ("classifier", "distilled", "adversarial")

# Until it has a Hub id, the snippet runs from inside the model's folder.
_UNPUBLISHED = """model = "."  # this folder"""
_UNPUBLISHED_DATASET = "REPO_ID_OR_FOLDER"
# Synthetic: no learner wrote these, and they come from no corpus.
EXAMPLES = (
    "I am living in this town since four years, and I need some advices for find a new flat near my office.",
    "Yesterday I have made my homeworks, because I thought, that the teacher will control them today.",
    "In my country, weather is very cold in winter, so every weekend we stay at home and watch old film.",
)


def _write(folder: Path, metadata: CardData, template: str, training: Any, **values: Any) -> None:
    values |= {"credited": known_corpora(all_corpora(training)), "model_line": _UNPUBLISHED}
    body = render("model_cards", template, training=training, **values)
    (folder / CARD).write_text(join_card(metadata, body), encoding="utf-8")


def widget_examples(folder: Path) -> list[dict[str, Any]]:
    """Each example with the scores of the saved weights, as `pipeline("text-classification")` gives them."""
    import torch
    from transformers import AutoModelForSequenceClassification

    from nativelang.trainers.pretrained import load_model, load_tokenizer

    # The method's own `score` would wait for the other processes of a launch, and only one saves.
    model, tokenizer = load_model(AutoModelForSequenceClassification, folder), load_tokenizer(folder)
    examples = []
    for number, text in enumerate(EXAMPLES, 1):
        with torch.inference_mode():
            logits = model(**tokenizer(text, truncation=True, return_tensors="pt")).logits[0]
        ranked = sorted(enumerate(logits.softmax(-1).tolist()), key=lambda pair: -pair[1])
        output = [{"label": model.config.id2label[l1], "score": round(score, 6)} for l1, score in ranked]
        examples.append({"text": text, "example_title": f"Synthetic text {number}", "output": output})
    return examples


def _dataset_id(name: str) -> str:
    if reference := parse_reference(name):
        return reference.repo_id
    if parse_reference(f"owner/{name}") and "@" not in name:
        return name
    return re.sub(r"\W+", "-", name, flags=re.ASCII)[:96].strip("-") or "unnamed"


def dataset_ids(corpora: Iterable[str]) -> list[str]:
    """Corpus names in the form that the Hub's metadata accepts."""
    return list(dict.fromkeys(map(_dataset_id, corpora)))


def _settings(folder: Path, manifest: Manifest) -> dict[str, Any]:
    """The method's options, with the learning rate that was picked for them, and the Trainer's flags."""
    settings = dict(manifest.options)
    if manifest.method in (*STOCK_METHODS, "multi-lm"):
        from nativelang.trainers.pretrained import load_config

        width = load_config(next(folder.rglob("config.json")).parent).get_text_config().hidden_size
        rate = cast("NeuralOptions", method_options(manifest.method, settings)).rate_for(width)
        settings["learning_rate"] = float(f"{rate:.3g}")
    return settings | manifest.training.get("training_arguments", {})


def write_card(folder: Path, held_out: ScoreTable | None) -> None:
    """Describe the model in `folder`, with its results on the authors that calibrated it, if any did."""
    manifest = read_manifest(folder)
    training = manifest.training
    corpora, extra = training.get("corpora", []), training.get("extra", {})
    tested = [name for name in corpora if name not in extra.get("corpora", [])]
    measured_on = training.get("calibrated_on", tested)
    stock = manifest.method in STOCK_METHODS and not extra.get("weight")
    parts = part_options(folder, manifest).values()
    references = [*filter(None, (hub_checkpoint(options.get("model")) for options in parts))]
    bases = list(dict.fromkeys(reference.repo_id for reference in references))
    measure = measure_name(measured_on)
    metrics = {"accuracy": (measure, measure.title()), "macro_f1": ("f1", "Macro F1")}  # Hub types and titles
    results = None if held_out is None or training.get("only_imitations") else measure_accuracy(held_out)
    metadata = ModelCardData(
        pipeline_tag="text-classification" if stock else None,
        library_name="transformers" if stock else "nativelang",
        tags=[*TAGS, manifest.method, *(["synthetic"] if SYNTHETIC.intersection(tested) else [])],
        base_model=bases[0] if len(bases) == 1 else bases or None,
        datasets=dataset_ids(corpora),
        widget=widget_examples(folder) if stock else None,
    )
    if results:
        metadata.metrics = [kind for kind, _ in metrics.values()]
        metadata.model_name = f"nativelang-{manifest.method}"
        metadata.eval_results = [
            EvalResult(
                task_type="text-classification",
                task_name="Native language identification",
                dataset_type=dataset_ids(measured_on)[0],
                dataset_name=f"{', '.join(measured_on)} (held-out calibration authors)",
                dataset_split="validation",
                metric_type=kind,
                metric_name=title,
                metric_value=round(results[key], 4),
            )
            for key, (kind, title) in metrics.items()
        ]
    about = {"manifest": manifest, "bases": bases, "references": references, "tested": tested}
    use = {"stock": stock, "is_light": manifest.method in LIGHT_METHODS, "example": EXAMPLES[0]}
    figures = {"results": results, "metrics": metrics, "synthetic": not SYNTHETIC.isdisjoint(measured_on)}
    settings = _settings(folder, manifest)
    _write(folder, metadata, "model.md.jinja", training, settings=settings, **about, **use, **figures)


def write_checkpoint_card(folder: Path) -> None:
    """Describe a masked LM whose training went on over learner text."""
    record = read_record(folder / CHECKPOINT_RECORD)
    base = reference.repo_id if (reference := hub_checkpoint(record["options"]["model"])) else None
    metadata = ModelCardData(pipeline_tag="fill-mask", library_name="transformers", tags=list(TAGS))
    metadata.base_model, metadata.datasets = base, dataset_ids(record["corpora"])
    _write(folder, metadata, "checkpoint.md.jinja", record, base=base)


def published_card(path: Path, repo_id: str, licence: str | None) -> str:
    """The card at `path` as the Hub gets it: named for its repository, with the owner's edits kept."""
    try:
        card = RepoCard(path.read_text(encoding="utf-8-sig"))
        for entry in card.data.get("model-index") or []:
            entry["name"] = repo_id.rpartition("/")[2]
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8. Save it again in that encoding.") from None
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"The metadata in {path} is not valid ({first_line(error)}). Mend it.") from None
    if licence:
        card.data["license"] = licence
    body = card.text.replace(_UNPUBLISHED, f'model = "{repo_id}"').replace(_UNPUBLISHED_DATASET, repo_id)
    return join_card(card.data, body)
