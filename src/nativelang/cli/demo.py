"""`nativelang demo`: the shipped model, and then the main job from end to end, on synthetic text."""

import shlex
import textwrap
import tomllib
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import nativelang
from nativelang.answers.verdict import say
from nativelang.cli import flags
from nativelang.cli.predict import print_verdicts
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.metrics.text_report import headline
from nativelang.ready.catalog import ready_folder
from nativelang.storage.files import new_folder

TRAINING_FILE = "synthetic-train.csv"
_DEMO = tomllib.loads(Path(__file__).with_name("demo.toml").read_text(encoding="utf-8"))


def demo_flags(parser: ArgumentParser) -> None:
    flags.add_out_flags(parser, "keep the data, models and reports here", required=False)
    help = "also download and train BERT-tiny, and stack it"
    parser.add_argument("--transformers", action="store_true", help=help)


def _indented(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="  ")


def _demonstrate(folder: Path, transformers: bool) -> None:
    from pandas import DataFrame

    learner, paragraph = nativelang.Identifier.from_pretrained(ready_folder("learner")), _DEMO["paragraph"]
    print(f"A synthetic paragraph, in the manner of a German learner:\n{_indented(paragraph)}")
    print("The ready model learner says:")
    print_verdicts(learner, learner.predict(paragraph))

    training, test = synthetic_rows(writers=30), synthetic_rows(writers=10, seed=1)
    (new,) = synthetic_rows(writers=1, texts=1, sentences=6, labels=["German"], seed=2)
    DataFrame(training).to_csv(folder / TRAINING_FILE, index=False)
    DataFrame(test).to_csv(folder / "synthetic-test.csv", index=False)
    print(f"\nMade {len(training)} synthetic texts to train on, and {len(test)} by other writers to test on.")
    print(f"One more has the errors planted for {new['label']}:\n{_indented(new['text'])}")
    for name in _DEMO["models"] if transformers else ["ngram"]:
        print(f"Training {name} ...", flush=True)
        model = nativelang.train(training, **_DEMO["models"][name], out=folder / name)
        result = nativelang.evaluate(model, test, out=folder / f"{name}-results")
        print(f"  on synthetic text: {headline(result.metrics)}", flush=True)
        print(f"  on that text: {say('verdict', *model.predict(new['text'])).splitlines()[0]}")


def demo(args: Namespace) -> None:
    with new_folder(args.out, args.overwrite, TRAINING_FILE) if args.out else TemporaryDirectory() as folder:
        _demonstrate(Path(folder), args.transformers)
    if args.out:
        print(f'\nTry your own: nativelang predict {shlex.quote(str(args.out / "ngram"))} --text "..."')
    print(f"\n{_DEMO['next_steps']}")
