"""Training, prediction and start-up of `ngram`, beside scikit-learn and fastText on the same texts.

    OMP_NUM_THREADS=1 python benchmarks/ngram_speed.py fce:PATH --min-authors 60 [--large europarl:PATH]

Each job runs in a new process. Imports and the loading of a model are timed only in a whole process, but
the loading of our compiled code always is. Short texts are the corpus's own, cut up. fastText is included
if `fasttext-wheel` is installed.
"""

import argparse
import importlib.util
import json
import pickle
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from measuring import cpu_seconds, in_new_process, private_megabytes

from nativelang.cli.flags import add_data_flags, data_options

Rows = list[dict[str, str]]
Cost = tuple[float, float]  # CPU seconds, and peak private MB

JOBS = ("predict", "short", "growth", "cv")
SAME, USUAL = "scikit-learn, same features", "scikit-learn, words and characters only"
TOKEN = r"\w+|[^\w ]"
SAMPLE = "I am agree with this opinion, because the people is thinking that it depends of the situation."


def shape(text: str) -> str:
    return re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", re.sub(r"\d", "0", text)))


def pairs(text: str) -> list[str]:
    tokens = re.findall(TOKEN, text.lower())
    return [f"{a} {b}" for gap in range(1, 5) for a, b in zip(tokens, tokens[gap:], strict=False)]


def sklearn_pipeline(all_features: bool) -> Any:
    """Our four kinds of n-gram, or the usual two: words and characters."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    kinds: list[dict[str, Any]] = [
        {"ngram_range": (1, 3), "token_pattern": TOKEN},
        {"analyzer": "char", "ngram_range": (2, 5)},
    ]
    if all_features:
        kinds += [{"analyzer": "char", "ngram_range": (3, 7), "preprocessor": shape}, {"analyzer": pairs}]
    return make_pipeline(
        make_union(*(TfidfVectorizer(min_df=3, sublinear_tf=True, **k) for k in kinds)), LinearSVC()
    )


def texts_of(rows: Rows) -> list[str]:
    return [row["text"] for row in rows]


def passages(rows: Rows, count: int) -> Rows:
    """The same texts and authors, cut into this many rows of about equal length."""
    lengths = np.cumsum([0, *map(len, texts_of(rows))])
    shares = np.diff(lengths * count // lengths[-1])
    return [
        row | {"id": f"{row['id']}-{number}", "text": " ".join(words)}
        for row, share in zip(rows, shares, strict=True)
        if share
        for number, words in enumerate(np.array_split(row["text"].split(), share))
    ]


def megabytes(texts: list[str]) -> float:
    return sum(len(text.encode()) for text in texts) / 1e6


def train_ours(rows: Rows, out: Path) -> float:
    import scipy.linalg
    import scipy.optimize  # noqa: F401 (no side's imports are timed)

    from nativelang.core.documents import from_rows
    from nativelang.fitting.plan import Plan
    from nativelang.fitting.train import train

    documents = from_rows(rows)
    return cpu_seconds(lambda: train(documents, Plan(), out))


def train_sklearn(rows: Rows, out: Path, all_features: bool) -> float:
    pipeline = sklearn_pipeline(all_features)
    seconds = cpu_seconds(lambda: pipeline.fit(texts_of(rows), [row["label"] for row in rows]))
    out.write_bytes(pickle.dumps(pipeline))
    return seconds


def tokenised(texts: list[str]) -> list[str]:
    return [" ".join(re.findall(r"\w+|[^\w\s]", text)) for text in texts]


def train_fasttext(rows: Rows, out: Path) -> None:
    import fasttext

    lines = zip(rows, tokenised(texts_of(rows)), strict=True)
    out.write_text("".join(f"__label__{row['label']} {line}\n" for row, line in lines))
    fasttext.train_supervised(
        str(out), wordNgrams=2, epoch=50, lr=1.0, dim=50, bucket=500_000, thread=1, verbose=0
    ).save_model(str(out))


def predict_ours(model: Path, texts: list[str], repeats: int) -> float:
    from nativelang import Identifier

    return cpu_seconds(partial(Identifier.from_pretrained(model).predict, texts), repeats)


def predict_sklearn(model: Path, texts: list[str], repeats: int) -> float:
    return cpu_seconds(partial(pickle.loads(model.read_bytes()).predict, texts), min(repeats, 2))


def predict_fasttext(model: Path, texts: list[str], repeats: int, raw: bool) -> float:
    import fasttext

    predict, lines = fasttext.load_model(str(model)).predict, tokenised(texts)
    return cpu_seconds(lambda: predict(tokenised(texts) if raw else lines), repeats)


def whole_process(*arguments: str, runs: int = 3) -> Cost:
    """Of the quickest of some runs of Python."""
    command = [sys.executable, *arguments]
    times, peak = [], 0.0
    for _ in range(runs):
        before = psutil.Process().cpu_times()
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, private_megabytes(process))
                time.sleep(0.01)
        if process.returncode:
            sys.exit(f"Failed: {command}")
        after = psutil.Process().cpu_times()
        times.append(
            after.children_user + after.children_system - before.children_user - before.children_system
        )
    return min(times), peak


def compare(job: str, ours: Cost, peers: dict[str, Cost]) -> None:
    for name, (seconds, memory) in {"`ngram`": ours, **peers}.items():
        print(f"| {job} | {name} | {seconds:.3f} | {seconds / ours[0]:.1f} | {memory:.0f} |", flush=True)


def training(job: str, rows: Rows, scratch: Path, peers: tuple[str, ...] = ()) -> Path:
    """Returns the folder of the models, each of which has its side's name."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    compare(
        f"Train on {len(rows):,} {job} ({megabytes(texts_of(rows)):.1f} MB)",
        in_new_process(train_ours, rows, folder / "ngram"),
        {name: in_new_process(train_sklearn, rows, folder / name, name == SAME) for name in peers},
    )
    return folder


def prediction(rows: Rows, models: Path) -> None:
    sides: dict[str, Callable[..., float]] = {n: partial(predict_sklearn, models / n) for n in (SAME, USUAL)}
    if importlib.util.find_spec("fasttext"):
        in_new_process(train_fasttext, rows, models / "fasttext")
        for name, raw in (("fastText", True), ("fastText, tokenised beforehand", False)):
            sides[name] = partial(predict_fasttext, models / "fasttext", raw=raw)
    texts = texts_of(rows)
    essays = texts_of(passages(rows, round(megabytes(texts) / 750e-6)))[:400]
    more = texts[: np.searchsorted(np.cumsum([*map(len, texts)]), 1.4e6)]
    predict_ours(models / "ngram", more, 1)  # compiles the code, which happens once on a machine
    for job, given, repeats in (("first call", essays, 1), ("first call", more, 1), ("warm", more, 10)):
        compare(
            f"Predict {len(given)} texts ({megabytes(given):.1f} MB), {job}",
            in_new_process(predict_ours, models / "ngram", given, repeats),
            {name: in_new_process(side, given, repeats) for name, side in sides.items()},
        )
    load = f"import pickle; pickle.load(open({json.dumps(str(models / USUAL))}, 'rb')).predict([{SAMPLE!r}])"
    ours = whole_process("-m", "nativelang", "predict", str(models / "ngram"), "--text", SAMPLE)
    compare("One text, whole process", ours, {USUAL: whole_process("-c", load)})


def cross_validation(rows: Rows, scratch: Path) -> None:
    (data := scratch / "data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    cost = whole_process("-m", "nativelang", "cv", str(data), "--out", str(scratch / "cv"), runs=1)
    accuracy = json.loads((scratch / "cv" / "metrics.json").read_text())["accuracy"]
    compare(f"Five-fold `cv`, whole process (accuracy {accuracy:.3f})", cost, {})


def main() -> None:
    import nativelang
    from nativelang.dataset_scripts.load import load_documents
    from nativelang.dataset_scripts.options import DataOptions

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=JOBS)
    parser.add_argument("--large", metavar="DATA", help="also train on 1,000 texts an L1 of this, and test")
    add_data_flags(parser)
    args = parser.parse_args()
    rows = load_documents([args.data], data_options(args), "cv").to_list()
    print("| Job | Side | CPU seconds | Times ours | Peak private MB |\n|---|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if "predict" in args.jobs:
            prediction(rows, training("texts", rows, scratch, (SAME, USUAL)))
        if "short" in args.jobs:
            training("short texts", passages(rows, 7400), scratch, (SAME, USUAL))
        if "growth" in args.jobs:
            for count in (2000, 2500, 3000, 4000, 10_000, 10_001):
                training("short texts", passages(rows, count), scratch)
        if "cv" in args.jobs:
            cross_validation(rows, scratch)
        if args.large:
            large = load_documents([args.large], DataOptions(max_per_label=1000), "train").to_list()
            models = training("texts", large, scratch)
            result = nativelang.evaluate(models / "ngram", args.large)
            print(f"\nThe last model's accuracy on its corpus's test split: {result.metrics['accuracy']:.3f}")


if __name__ == "__main__":
    main()
