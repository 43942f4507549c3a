"""Disk and scoring speed of `multi-lm`'s forms, with 14 L1s, against 14 whole models.

python benchmarks/multi_lm.py [--model CHECKPOINT] [--precision bf16]

Neither depends on what the weights have learnt, so each L1 gets one update on random text. That
text has enough distinct tokens to fill the default vocabulary. The whole models need 30 times the
checkpoint's size in the temporary folder.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import cpu_seconds

from nativelang.core.documents import from_rows
from nativelang.methods.contract import Context
from nativelang.trainers.pretrained import load_tokenizer
from nativelang.trainers.train_lm import MultiLM, MultiLMOptions

LABELS = [f"L1 {number}" for number in range(14)]
PEER = "whole models, as published"
FORMS = {
    PEER: {"lora_rank": 0, "vocabulary": None},
    "adapters (the default)": {},
    "adapters on the top 2 layers": {"top_layers": 2},
}


def random_texts(checkpoint: str, count: int, tokens: int) -> list[str]:
    tokenizer = load_tokenizer(checkpoint)
    return tokenizer.batch_decode(np.random.default_rng(0).integers(len(tokenizer), size=(count, tokens)))


def measure(options: MultiLMOptions, texts: list[str], scored: int) -> tuple[int, float]:
    """The bytes saved, and the tokens scored per CPU second."""
    rows = [{"text": text, "label": LABELS[number % len(LABELS)]} for number, text in enumerate(texts)]
    flags = {"max_steps": 1, "save_strategy": "no", "optim": "sgd"}
    method = MultiLM(LABELS, options, Context(training_arguments=flags))
    method.fit(from_rows(rows), None, None)
    with tempfile.TemporaryDirectory() as folder:
        method.save(Path(folder))
        size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    tokens = sum(map(len, method.task.splitter.spans(texts[:scored])))
    # Whole models are read from disk at every call. A large batch hides that, so it is left out.
    loading = cpu_seconds(lambda: method.score(["a"]))
    return size, tokens / (cpu_seconds(lambda: method.score(texts[:scored])) - loading)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--precision", default="float32", choices=["float32", "bf16"], help="for scoring")
    parser.add_argument("--texts", type=int, default=16, help="how many to score, of about 100 tokens each")
    args = parser.parse_args()
    texts = random_texts(args.model, max(args.texts, 140), 100)
    shared = MultiLMOptions(model=args.model, scoring_precision=args.precision, shared_epochs=0, batch_size=1)
    results = {}
    for name, options in FORMS.items():
        size, speed = results[name] = measure(replace(shared, **options), texts, args.texts)
        print(
            f"{name:<30} {size / 1e6:7,.0f} MB (1/{results[PEER][0] / size:.1f})"
            f" {speed:7,.0f} tokens/s ({speed / results[PEER][1]:.1f} times)",
            flush=True,
        )


if __name__ == "__main__":
    main()
