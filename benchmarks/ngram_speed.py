"""Training, prediction and start-up of `ngram`, beside scikit-learn and fastText on the same texts.

    OMP_NUM_THREADS=1 python benchmarks/ngram_speed.py fce:PATH --min-authors 60

Every side trains on all the texts and then predicts them, each job in a new process. Accuracy is
measured apart, on one fold. fastText is included if `fasttext-wheel` is installed.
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
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from measuring import cpu_seconds, in_new_process, private_megabytes

from nativelang.cli.flags.data import add_data_flags, data_options

Rows = list[dict[str, str]]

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


def train_ours(rows: Rows, out: Path) -> float:
    import scipy.linalg
    import scipy.optimize  # noqa: F401 (no side's imports are timed)

    from nativelang.core.documents import from_rows
    from nativelang.training.plan import Plan
    from nativelang.training.train import train

    documents = from_rows(rows)
    return cpu_seconds(lambda: train(documents, Plan(), out))


def predict_ours(rows: Rows, model: Path) -> float:
    from nativelang import Identifier

    identifier, texts = Identifier.from_pretrained(model), texts_of(rows)
    return cpu_seconds(lambda: identifier.predict(texts), repeats=8)


def train_sklearn(rows: Rows, out: Path, all_features: bool) -> float:
    pipeline = sklearn_pipeline(all_features)
    seconds = cpu_seconds(lambda: pipeline.fit(texts_of(rows), [row["label"] for row in rows]))
    out.write_bytes(pickle.dumps(pipeline))
    return seconds


def predict_sklearn(rows: Rows, model: Path) -> float:
    pipeline = pickle.loads(model.read_bytes())
    return cpu_seconds(lambda: pipeline.predict(texts_of(rows)), repeats=2)


def accuracy_ours(train: Rows, test: Rows) -> float:
    from nativelang.core.documents import from_rows
    from nativelang.training.fit import fit
    from nativelang.training.plan import Plan

    answers = fit(from_rows(train), Plan()).identifier.predict(texts_of(test), min_words=1, any_language=True)
    return float(np.mean([answer.label == row["label"] for answer, row in zip(answers, test, strict=True)]))


def run_fasttext(train: Rows, test: Rows, scratch: Path) -> tuple[float, float]:
    """Seconds to predict all the texts, which are tokenised beforehand, and accuracy on `test`."""
    import fasttext

    def line(row: dict[str, str]) -> str:
        return " ".join(re.findall(r"\w+|[^\w\s]", row["text"]))

    for name, rows in (("train", train), ("test", test)):
        (scratch / name).write_text("".join(f"__label__{row['label']} {line(row)}\n" for row in rows))
    model = fasttext.train_supervised(
        str(scratch / "train"), wordNgrams=2, epoch=50, lr=1.0, dim=50, bucket=500_000, thread=1, verbose=0
    )
    lines = [*map(line, train + test)]
    return cpu_seconds(lambda: model.predict(lines), repeats=3), model.test(str(scratch / "test"))[1]


def whole_process(command: list[str]) -> tuple[float, float]:
    """The least CPU seconds of three runs, and the peak private memory in MB."""
    times, peak = [], 0.0
    for _ in range(3):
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


def compare(
    job: str, ours: tuple[float, float], peers: dict[str, tuple[float, float]], size: float = 0
) -> None:
    for name, (seconds, memory) in {"ngram": ours, **peers}.items():
        rate = f" ({size / seconds:.2f} MB/s)" if size else ""
        print(
            f"| {job} | {name} | {seconds:.2f}{rate} | {seconds / ours[0]:.1f} | {memory:.0f} |", flush=True
        )


def main() -> None:
    from nativelang.core.folds import make_folds
    from nativelang.dataset_scripts.load import load_documents

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", metavar="DATA")
    add_data_flags(parser)
    args = parser.parse_args()
    documents, folds = make_folds(load_documents([args.data], data_options(args), "cv"), 5, 0)
    rows = documents.to_list()
    size = sum(len(text.encode()) for text in texts_of(rows)) / 1e6
    print("| Job | Side | CPU seconds | Times ours | Peak private MB |\n|---|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        model = scratch / "model"
        same, usual = "scikit-learn, same features", "scikit-learn, words and characters only"
        pickles = {same: scratch / "same.pickle", usual: scratch / "usual.pickle"}
        ours = in_new_process(train_ours, rows, model)
        compare(
            "train", ours, {k: in_new_process(train_sklearn, rows, v, k == same) for k, v in pickles.items()}
        )
        ours = in_new_process(predict_ours, rows, model)
        compare(
            "predict", ours, {k: in_new_process(predict_sklearn, rows, v) for k, v in pickles.items()}, size
        )
        load = (
            f"import pickle; pickle.load(open({json.dumps(str(pickles[usual]))}, 'rb')).predict([{SAMPLE!r}])"
        )
        ours = whole_process([sys.executable, "-m", "nativelang", "predict", str(model), "--text", SAMPLE])
        compare("one text, whole process", ours, {usual: whole_process([sys.executable, "-c", load])})
        if importlib.util.find_spec("fasttext"):
            train, test = (
                documents.select(np.flatnonzero(side)).to_list() for side in (folds != 0, folds == 0)
            )
            (seconds, accuracy), memory = in_new_process(run_fasttext, train, test, scratch)
            print(
                f"\nfastText: {size / seconds:.1f} MB/s, {memory:.0f} MB. Accuracy on fold 0: {accuracy:.3f}"
            )
            print(f"ngram's accuracy on fold 0: {accuracy_ours(train, test):.3f}")


if __name__ == "__main__":
    main()
