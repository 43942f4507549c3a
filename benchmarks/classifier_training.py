"""One epoch of `classifier` beside two stock Trainers, on the same texts of mixed lengths.

    OMP_NUM_THREADS=1 python benchmarks/classifier_training.py TABLE [--texts 400] [--model CHECKPOINT]

Each side loads the model, tokenises and trains in float32 with batches of 16, in a new process and
without checkpoints. The stock Trainers cut off what is beyond 512 tokens; ours trains on all of it.
"""

import argparse
import tempfile

from measuring import cpu_seconds, in_new_process

from nativelang.cli.flags import add_data_flags, data_options
from nativelang.core.documents import from_rows
from nativelang.methods.contract import Context
from nativelang.trainers.train_cls import Classifier, ClassifierOptions

Rows = list[dict[str, str]]


def train_ours(rows: Rows, labels: list[str], model: str) -> None:
    context = Context(training_arguments={"save_strategy": "no", "use_cpu": True})
    Classifier(labels, ClassifierOptions(model=model, epochs=1), context).fit(from_rows(rows), None, None)


def train_stock(rows: Rows, labels: list[str], model: str, padding: str) -> None:
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    encoded = [
        {
            **tokenizer(row["text"], truncation=True, max_length=512, padding=padding),
            "labels": labels.index(row["label"]),
        }
        for row in rows
    ]
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            per_device_train_batch_size=16,
            num_train_epochs=1,
            save_strategy="no",
            use_cpu=True,
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(
            transformers.AutoModelForSequenceClassification.from_pretrained(model, num_labels=len(labels)),
            arguments,
            train_dataset=encoded,
            processing_class=tokenizer,  # which makes it pad each batch to its longest text
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()


def timed(rows: Rows, model: str, padding: str | None) -> float:
    from nativelang.trainers.hardware import quiet

    labels = sorted({row["label"] for row in rows})

    def train(some: Rows) -> None:
        with quiet():
            train_stock(some, labels, model, padding) if padding else train_ours(some, labels, model)

    train(rows[:1])  # imports and downloads are not timed
    return cpu_seconds(lambda: train(rows))


def main() -> None:
    from nativelang.dataset_scripts.load import load_documents
    from nativelang.trainers.tokenization import TextSplitter

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="+", metavar="DATA")
    parser.add_argument("--texts", type=int, default=400, help="how many to sample")
    parser.add_argument("--model", default="google/bert_uncased_L-2_H-128_A-2")
    add_data_flags(parser)
    args = parser.parse_args()
    documents = load_documents(args.data, data_options(args), "train").shuffle(seed=0)
    rows = documents.select(range(min(args.texts, len(documents)))).to_list()
    tokens = TextSplitter(args.model, 512).split([row["text"] for row in rows]).tokens.sum()
    print(f"{len(rows):,} texts, {tokens:,} tokens, {args.model}")
    ours = 0.0
    for name, padding in (
        ("nativelang", None),
        ("stock, dynamic padding", "do_not_pad"),
        ("stock, padded to 512", "max_length"),
    ):
        seconds, megabytes = in_new_process(timed, rows, args.model, padding)
        ours = ours or seconds
        print(
            f"{name:<23} {seconds:7.1f} CPU s  {seconds / ours:5.1f}x ours  {megabytes:6,.0f} MB", flush=True
        )


if __name__ == "__main__":
    main()
