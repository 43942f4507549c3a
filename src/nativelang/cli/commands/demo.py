"""`nativelang demo`: the shipped model, and then the main job from end to end, on synthetic text."""

import argparse
import shlex
import textwrap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nativelang
from nativelang.cli.flags.common import add_out_flags
from nativelang.core.storage.files import new_folder
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.ready.folders import ready_folder

BERT_TINY = "google/bert_uncased_L-2_H-128_A-2"
TRAINING_FILE = "synthetic-train.csv"

_SPEECH = (
    "Madam President, ladies and gentlemen, allow me first of all to thank the rapporteur for the quality of "
    "her work. Indeed, it is not a question of adding rules to rules, but of giving our farmers, at last, "
    "the means to live from their trade. How can we ask ever more of them when, at the same time, we are "
    "opening our markets without the slightest reciprocity? That is why I shall vote in favour of this text."
)
_NEXT_STEPS = """
These texts are synthetic, so the figures say nothing about real learners. To go on:

  See the ready models. The one for essays is built from FCE, which is free for non-commercial research:
    nativelang models
    nativelang predict fce new-essays.xlsx --accept-licence --out results.xlsx
  Or measure and train on your own table, with columns for the text, the L1 and the author:
    nativelang cv essays.xlsx --out runs/essays-cv
    nativelang train essays.xlsx --out runs/essays"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_out_flags(parser, "keep the data, models and reports here", required=False)
    parser.add_argument(
        "--transformers", action="store_true", help="also download and train BERT-tiny, and stack it"
    )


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


def _methods(transformers: bool) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each model's method and options."""
    methods: dict[str, tuple[str, dict[str, Any]]] = {"ngram": ("ngram", {})}
    if not transformers:
        return methods
    if (checkpoint := find_bert_tiny()) is None:
        print("The Hugging Face Hub is offline or out of reach, so the demo runs without BERT.")
    else:
        bert = {"model": checkpoint, "epochs": 6, "learning_rate": 1e-3}
        members = ["ngram", {"method": "classifier", "options": bert | {"epochs": 3}}]
        methods["bert-tiny"] = ("classifier", bert)
        methods["stack-of-both"] = ("stack", {"members": members, "held_out": "split"})
    return methods


def _indented(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="  ")


def _show_shipped_model() -> None:
    from nativelang.prediction.columns import likeliest

    model = nativelang.Identifier.from_pretrained(ready_folder("europarl"))
    (answer,) = model.predict(_SPEECH)
    print(f"A made-up speech, in the manner of a translation from French:\n{_indented(_SPEECH)}")
    print(f"The ready model europarl says: {likeliest(answer)}")
    print(_indented(model.caution or ""), end="\n\n", flush=True)


def _demonstrate(folder: Path, transformers: bool) -> None:
    from pandas import DataFrame

    from nativelang.core.answers.wording import doubt_sentence
    from nativelang.evaluation.text_report import headline

    _show_shipped_model()
    training, test = synthetic_rows(writers=30), synthetic_rows(writers=10, seed=1)
    (new,) = synthetic_rows(writers=1, texts=1, sentences=6, labels=["German"], seed=2)
    DataFrame(training).to_csv(folder / TRAINING_FILE, index=False)
    DataFrame(test).to_csv(folder / "synthetic-test.csv", index=False)
    print(f"Made {len(training)} synthetic texts to train on, and {len(test)} by other writers to test on.")
    answers = {}
    for name, (method, options) in _methods(transformers).items():
        print(f"Training {name} ...", flush=True)
        model = nativelang.train(training, method, options=options, out=folder / name)
        result = nativelang.evaluate(model, test, out=folder / f"{name}-results")
        print(f"  on synthetic text: {headline(result.metrics)}", flush=True)
        (answers[name],) = model.predict([new["text"]])

    print(f"\nA new synthetic text, with the errors planted for {new['label']}:")
    print(_indented(new["text"]))
    for name, answer in answers.items():
        chance = f" (probability {max(answer.probabilities.values()):.2f})" if answer.probabilities else ""
        print(f"{name} says: {answer.label + chance if answer.label else doubt_sentence(answer)}")


def run(args: argparse.Namespace) -> None:
    with new_folder(args.out, args.overwrite, TRAINING_FILE) if args.out else TemporaryDirectory() as folder:
        _demonstrate(Path(folder), args.transformers)
    if args.out:
        print(f'\nTry your own: nativelang predict {shlex.quote(str(args.out / "ngram"))} --text "..."')
    print(_NEXT_STEPS)
