"""Runs whose numbers must be the same on one process and on two.

A launch is slow to start, so they all share one: as a script, this file runs every check and saves
each process's results. A check takes the shared inputs and a folder of its own, and returns an array.
"""

import json
import runpy
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from safetensors.numpy import load_file
from support.fixtures import write_csv
from support.neural import LABELS, PLAIN_SGD, few_learners, fitted, new_scores
from support.tiny_models import tiny_bert, tiny_gpt2

from nativelang.cli.main import main
from nativelang.core.documents import column
from nativelang.fitting.masked_lm import train_masked_lm
from nativelang.methods.contract import Context
from nativelang.methods.registry import METHODS, method_class, method_options
from nativelang.metrics.score_files import read_scores
from nativelang.trainers.hardware import process_state
from nativelang.trainers.options import MaskedLMOptions

ROOT = Path(__file__).parents[2]


def make_inputs(folder):
    tiny_bert(folder / "bert", column(few_learners(), "text"))
    tiny_gpt2(folder / "gpt2", column(few_learners(), "text"))
    write_csv(folder / "data.csv", few_learners().to_list())


def _scores(name, checkpoint, **options):
    context = {"training_arguments": PLAIN_SGD}
    return new_scores(fitted(name, str(checkpoint), few_learners(2), few_learners(3), context, **options))


def classifier(inputs, out):
    # The two processes accumulate too, where the single one takes each batch whole.
    return _scores(
        "classifier", inputs / "bert", device_batch_size=2 if process_state().use_distributed else 8
    )


def batches_by_length(inputs, out):
    with mock.patch("nativelang.trainers.base_trainer.lengths_are_mixed", return_value=True):
        return _scores("classifier", inputs / "bert")


def adversarial(inputs, out):
    return _scores("adversarial", inputs / "gpt2", lora_rank=2)


def masked_lm(inputs, out):
    options = MaskedLMOptions(model=str(inputs / "bert"), epochs=2, batch_size=8, validation_share=0.2)
    train_masked_lm(few_learners(), options, Context(training_arguments=PLAIN_SGD), out)
    return load_file(out / "model.safetensors")["bert.embeddings.word_embeddings.weight"]


def multi_lm_adapters(inputs, out):
    return _scores("multi-lm", inputs / "gpt2", top_layers=1, epochs=1)


def multi_lm_whole(inputs, out):
    return _scores("multi-lm", inputs / "bert", lora_rank=0, shared_epochs=0, epochs=1)


def probe(inputs, out):
    # Small chunks give both processes work, and the last round leaves one of them with none.
    with mock.patch("nativelang.trainers.probe._CHUNK_TEXTS", 8):
        method = method_class("probe")(
            LABELS, method_options("probe", {"model": str(inputs / "gpt2"), "cache_gb": 0})
        )
        method.fit(few_learners(), None, None)
        return new_scores(method)


def train_cls_script(inputs, out):
    flags = ["--data", inputs / "data.csv", "--model", inputs / "bert", "--output_dir", out, "--max_steps", 3]
    with (
        mock.patch("sys.argv", ["", *flags, "--optim", "sgd"]),
        mock.patch.dict(METHODS),
        pytest.raises(SystemExit, match="0"),
    ):
        runpy.run_path(str(ROOT / "trainers/train_cls.py"), run_name="__main__")
    return read_scores(out.with_suffix(".work") / "validation.parquet").raw


def tune(inputs, out):
    flags = ["--model", inputs / "bert", "--out", out, "--trials", 2, "--range", "epochs=1:2"]
    assert main(["tune", inputs / "data.csv", *flags]) == 0
    trials = json.loads((out / "tuning.json").read_text())["trials"]
    return np.array([[trial["macro_f1"], *trial["values"].values()] for trial in trials])


CHECKS = [
    classifier,
    batches_by_length,
    adversarial,
    masked_lm,
    multi_lm_adapters,
    multi_lm_whole,
    probe,
    train_cls_script,
    tune,
]

if __name__ == "__main__":
    shared = Path(sys.argv[1])
    results = {check.__name__: check(shared, shared / check.__name__) for check in CHECKS}
    state = process_state()
    np.savez(shared / f"process-{state.process_index}-of-{state.num_processes}.npz", **results)
