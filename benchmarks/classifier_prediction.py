"""A saved classifier's speed on a CPU, with and without int8, beside plain `pipeline`.

    OMP_NUM_THREADS=1 python benchmarks/classifier_prediction.py MODEL DATA [--folds-file F --fold K]

Speed is measured on a sample of the texts that `pipeline` can read whole, each side in a new
process. `--peer CHECKPOINT` gives `pipeline` another model. Accuracy is measured on all the texts,
or on the fold that the model has not seen.
"""

import argparse
from dataclasses import replace

import numpy as np
from measuring import cpu_seconds, in_new_process

from nativelang import Identifier
from nativelang.cli.flags import add_data_flags, data_options, user_path
from nativelang.core.documents import column

BATCH_SIZES = (1, 2, 4, 16)


def time_pipeline(model: str, texts: list[str]) -> dict[int, float]:
    from transformers import pipeline

    from nativelang.trainers.hardware import quiet

    with quiet():
        classify = pipeline("text-classification", model, device="cpu")
    classify(texts[0][:100])
    return {size: cpu_seconds(lambda size=size: classify(texts, batch_size=size)) for size in BATCH_SIZES}


def load(model: str, int8: bool) -> Identifier:
    identifier = Identifier.from_pretrained(model, int8=int8)
    identifier.method.options = replace(identifier.method.options, scoring_precision="float32")
    return identifier


def time_ours(model: str, texts: list[str], int8: bool) -> float:
    identifier = load(model, int8)
    identifier.predict(texts[0][:100])
    return cpu_seconds(lambda: identifier.predict(texts))


def main() -> None:
    from nativelang.dataset_scripts.load import load_documents
    from nativelang.evaluation.evaluate import score_documents
    from nativelang.metrics.summary import summarise
    from nativelang.metrics.text_report import headline
    from nativelang.splits.folds import read_folds
    from nativelang.trainers.pretrained import load_tokenizer

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", nargs="+", metavar="DATA")
    parser.add_argument("--folds-file", type=user_path, metavar="F")
    parser.add_argument("--fold", type=int, default=0, metavar="K")
    parser.add_argument("--texts", type=int, default=16, help="how many to time")
    parser.add_argument("--peer", metavar="CHECKPOINT", help="what pipeline runs (default: MODEL)")
    parser.add_argument("--speed-only", action="store_true", help="skip the accuracy")
    add_data_flags(parser)
    args = parser.parse_args()
    documents = load_documents(args.data, data_options(args), "cv" if args.folds_file else "evaluate")
    if args.folds_file:
        documents, folds = read_folds(documents, args.folds_file)
        documents = documents.select(np.flatnonzero(folds == args.fold))

    tokenizer = load_tokenizer(args.model)
    lengths = {
        text: len(tokenizer(text, verbose=False)["input_ids"])
        for text in column(documents.shuffle(seed=0), "text")
    }
    texts = [text for text, length in lengths.items() if length <= tokenizer.model_max_length][: args.texts]
    tokens = sum(lengths[text] for text in texts)
    by_size, megabytes = in_new_process(time_pipeline, args.peer or args.model, texts)
    size = min(by_size, key=by_size.__getitem__)
    each = ", ".join(f"{seconds:.1f} at {batch}" for batch, seconds in by_size.items())
    print(f"{len(texts)} texts, {tokens:,} tokens; pipeline's CPU seconds by batch size: {each}")
    print(f"pipeline, batch {size:<3} {tokens / by_size[size]:7,.0f} tokens/s  1.00x  {megabytes:6,.0f} MB")
    for name, int8 in (("float32", False), ("int8", True)):
        seconds, megabytes = in_new_process(time_ours, args.model, texts, int8)
        speed = f"{tokens / seconds:7,.0f} tokens/s  {by_size[size] / seconds:4.2f}x"
        print(f"nativelang, {name:<7} {speed}  {megabytes:6,.0f} MB", flush=True)
    if args.speed_only:
        return

    answers = []
    for name, int8 in (("int8", True), ("float32", False)):
        table = score_documents(load(args.model, int8), documents)
        answers.append(np.array(table.top_labels()))
        print(f"{name:<7} {headline(summarise(table))}", flush=True)
    print(f"The top label is the same for {np.sum(answers[0] == answers[1])} of {len(documents)} texts.")


if __name__ == "__main__":
    main()
