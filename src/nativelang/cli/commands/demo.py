"""`nativelang demo`: the main job from end to end, on synthetic text."""

from __future__ import annotations

import argparse
import shlex
import tempfile
import textwrap
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import nativelang
from nativelang.cli.flags.common import user_path
from nativelang.core.storage.files import new_folder
from nativelang.dataset_scripts.synthetic import synthetic_rows

BERT_TINY = "google/bert_uncased_L-2_H-128_A-2"
TRAINING_FILE = "synthetic-train.csv"

_NEXT_STEPS = """
These texts are synthetic, so the figures say nothing about real learners. To go on:

  Train on the FCE exam scripts, which are free for non-commercial research:
    nativelang train fce: --accept-licence --split all --min-authors 60 --out runs/fce
  Or measure and train on your own table, with columns for the text, the L1 and the author:
    nativelang cv essays.xlsx --out runs/essays-cv
    nativelang train essays.xlsx --out runs/essays
  Then label new texts:
    nativelang predict runs/fce new-essays.xlsx --out results.xlsx"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=user_path, metavar="DIR", help="keep the data, models and reports here")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier demo's folder")


def find_bert_tiny() -> str | None:
    """Its Hub id, or offline the folder of an earlier download, if there is one."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    try:
        # One short try: the loaders' own retries would take minutes without a network.
        get_hf_file_metadata(hf_hub_url(BERT_TINY, "config.json"), timeout=10)
    except Exception:  # the HTTP client's errors share no base class with the Hub's
        cached = try_to_load_from_cache(BERT_TINY, "config.json")
        return str(Path(cached).parent) if isinstance(cached, str) else None
    return BERT_TINY


def _methods() -> dict[str, tuple[str, dict[str, Any]]]:
    """Each model's method and options."""
    methods: dict[str, tuple[str, dict[str, Any]]] = {"ngram": ("ngram", {})}
    if (checkpoint := find_bert_tiny()) is None:
        print("The Hugging Face Hub is offline or out of reach, so the demo runs without BERT.")
    else:
        bert = {"model": checkpoint, "epochs": 6, "learning_rate": 1e-3}
        members = ["ngram", {"method": "classifier", "options": bert | {"epochs": 3}}]
        methods["bert-tiny"] = ("classifier", bert)
        methods["stack-of-both"] = ("stack", {"members": members, "held_out": "split"})
    return methods


def _demonstrate(folder: Path) -> None:
    from pandas import DataFrame

    from nativelang.evaluation.text_report import headline

    training, test = synthetic_rows(writers=30), synthetic_rows(writers=10, seed=1)
    (new,) = synthetic_rows(writers=1, texts=1, sentences=6, labels=["German"], seed=2)
    DataFrame(training).to_csv(folder / TRAINING_FILE, index=False)
    DataFrame(test).to_csv(folder / "synthetic-test.csv", index=False)
    print(f"Made {len(training)} synthetic texts to train on, and {len(test)} by other writers to test on.")
    answers = {}
    for name, (method, options) in _methods().items():
        print(f"Training {name} ...", flush=True)
        model = nativelang.train(training, method, options=options, out=folder / name)
        result = nativelang.evaluate(model, test, out=folder / f"{name}-results")
        print(f"  on synthetic text: {headline(result.metrics)}", flush=True)
        (answers[name],) = model.predict([new["text"]])

    print(f"\nA new synthetic text, with the errors planted for {new['label']}:")
    print(textwrap.fill(new["text"], 100, initial_indent="  ", subsequent_indent="  "))
    for name, answer in answers.items():
        chance = f" (probability {max(answer.probabilities.values()):.2f})" if answer.probabilities else ""
        print(f"{name} says: {answer.label or answer.status}{chance}")


def run(args: argparse.Namespace) -> None:
    with ExitStack() as stack:
        if args.out:
            _demonstrate(stack.enter_context(new_folder(args.out, args.overwrite, TRAINING_FILE)))
        else:
            _demonstrate(Path(stack.enter_context(tempfile.TemporaryDirectory())))
    if args.out:
        print(f'\nTry your own: nativelang predict {shlex.quote(str(args.out / "ngram"))} --text "..."')
    print(_NEXT_STEPS)
