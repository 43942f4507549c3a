"""Train a ready model. Whoever calls this has the user's agreement to the corpus's licence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from nativelang.core import InputError, column, log
from nativelang.dataset_scripts.archives import download
from nativelang.dataset_scripts.corpora.catalog import CORPORA, IMITATED
from nativelang.dataset_scripts.load import load_documents
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare import steps
from nativelang.fitting.extra import choose_extra
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import train
from nativelang.identifier import Identifier
from nativelang.metrics.summary import measure_accuracy
from nativelang.model_cards.history import CARD
from nativelang.ready.catalog import MODELS, SHIPPED
from nativelang.recipes.corpora import Corpora, corpus_paths
from nativelang.recipes.recipe import read_recipe
from nativelang.splits.authors import author_groups
from nativelang.splits.sampling import rows_where
from nativelang.storage.cache import cache_folder, record_made
from nativelang.storage.files import work_folder
from nativelang.storage.manifest import MANIFEST, read_manifest

RECIPES = Path(__file__).parents[3] / "recipes" / "ready"


def _shipped(name: str, data: Sequence[str]) -> Identifier:
    if not RECIPES.is_dir():
        raise InputError(f"The recipe of {name} is not installed. Run this in a clone, after make install.")
    cell = read_recipe(RECIPES / f"{name}.yaml").cells[0]
    untested = replace(cell, data=replace(cell.data, test=None))
    documents, extra = Corpora(corpus_paths(data, [untested])).for_training(cell.data)
    model = train(documents, cell.system.plan, extra=extra)
    if caution := MODELS[name].caution:
        model.training["caution"] = caution
    return model


def _of_learners(name: str, source: str) -> Identifier:
    documents = load_documents(source, DataOptions(**MODELS[name].data), "train")
    pairs = set(zip(column(documents, "label"), author_groups(documents), strict=True))
    writers, least = Counter(label for label, _ in pairs), MODELS[name].min_authors
    if sum(count >= least for count in writers.values()) < 2:
        log.warning("%s is only a small part of the corpus, so the model will be a poor one.", source)
    else:
        common = rows_where(documents, "label", lambda label: writers[label] >= least)
        documents = steps.keep(documents, common, f"of L1s with fewer than {least} writers")
    imitations = load_documents(f"{IMITATED}:", DataOptions(), "extra")
    model = train(documents, Plan(mask=True), extra=choose_extra([imitations], [], documents, documents, 0))
    if model.history.scores is not None:
        model.training["held_out_accuracy"] = round(measure_accuracy(model.history.scores)["accuracy"], 4)
    return model


def _downloaded(name: str) -> Path:
    try:
        return download(CORPORA[name], accepted=True)
    except InputError as error:
        command = f"nativelang models --build {name}:PATH --accept-licence"
        raise InputError(error.cause, f"Try again, or fetch it yourself and run: {command}") from error


def build(name: str, data: Sequence[str], out: Path, again: bool) -> None:
    """Train the model on `data`, each item a `corpus:PATH`, or else on the download, and save it in `out`.

    A model that is already there is replaced only if `again`.
    """
    with FileLock(cache_folder("models") / f"{name}.lock"):
        if not again and (out / MANIFEST).is_file():  # another process built it while this one waited
            return
        log.info("Building the model %s, which will be kept in %s.", name, out)
        if name in SHIPPED:
            model = _shipped(name, data)
        else:
            model = _of_learners(name, data[0] if data else f"{name}:{_downloaded(name)}")
        model.save_pretrained(out, overwrite=again)
        if out.parent == cache_folder("models"):
            written = [out / file for file in (MANIFEST, CARD, *read_manifest(out).files)]
            record_made(out, filter(Path.is_file, [*written, *work_folder(out).glob("*")]))
