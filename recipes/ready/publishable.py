"""Build everything that may be published, each in a folder that `nativelang push` takes.

    python recipes/ready/publishable.py fce:PATH europarl:PATH --out runs/publishable

`imitated` is the synthetic corpus, and `learner` the ready model. `learner-tiny` is a BERT-tiny that is
distilled from it, for `pipeline` and the Hub's widget. FCE only calibrates and measures the two models,
so none of their weights comes from it.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from transformers import pipeline

import nativelang
from nativelang.cli.main import guarded
from nativelang.dataset_scripts.export import export
from nativelang.dataset_scripts.load import DataOptions, load_documents
from nativelang.metrics.text_report import headline
from nativelang.ready.build import build
from nativelang.ready.catalog import MODELS

# The teacher has read every imitation, so none is held out.
STUDENT = {"model": "google/bert_uncased_L-2_H-128_A-2", "epochs": 2, "validation_share": 0}
FCE_14 = {"split": "all", "min_authors": 60}


def distil(teacher: Path, fce: str, out: Path) -> None:
    options = STUDENT | {"teacher": str(teacher)}
    student = nativelang.train("imitated:", "distilled", calibrate_on=fce, mask=True, options=options)
    student.training["caution"] = MODELS["learner"].caution
    student.save_pretrained(out)


def measure_pipeline(folder: Path, fce: str) -> str:
    """Plain `pipeline` reads a text whole and as it was typed, so its figures are not those of `evaluate`."""
    scripts = load_documents(fce, DataOptions(**FCE_14), "evaluate")
    answers = pipeline("text-classification", str(folder))(list(scripts["text"]), truncation=True)
    right = [answer["label"] == label for answer, label in zip(answers, scripts["label"], strict=True)]
    confidence = [answer["score"] for answer in answers]
    return f"accuracy {np.mean(right):.3f}, mean confidence {np.mean(confidence):.3f}"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fce", metavar="fce:PATH")
    parser.add_argument("europarl", metavar="europarl:PATH")
    parser.add_argument("--out", type=Path, required=True, help="models that are there already are kept")
    args = parser.parse_args(argv)
    dataset, teacher, student = (args.out / name for name in ("imitated", "learner", "learner-tiny"))

    if not dataset.exists():
        export(["imitated:"], DataOptions(), dataset)
    build("learner", [args.fce, args.europarl], teacher, again=False)
    if not student.exists():
        distil(teacher, args.fce, student)

    for folder in (teacher, student):
        print(f"{folder} on FCE-14: {headline(nativelang.evaluate(folder, args.fce, **FCE_14).metrics)}")
    print(f"{student} in plain pipeline: {measure_pipeline(student, args.fce)}")


if __name__ == "__main__":
    raise SystemExit(guarded(main))
