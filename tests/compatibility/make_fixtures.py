"""Record what a release stores and answers, from synthetic text, for later releases to be held to.

    PYTHONPATH=tests python tests/compatibility/make_fixtures.py tests/compatibility/format-3

Run it once for each new format version. A folder that exists is never made again.
"""

import contextlib
import io
import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from support.chat_server import chat_server
from support.fixtures import write_csv
from support.tiny_models import tiny_bert, tiny_gpt2

from nativelang import load_corpus
from nativelang.cli.main import main
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.trainers import train_mlm

LABELS = ["French", "German", "Spanish"]
SMALL = "--set max_features=2500"
NEURAL = "--set epochs=6 --set max_tokens=32 --set validation_share=0.2 --set learning_rate=0.01"
MODELS = {
    "ngram": SMALL,
    "ngram-masked": f"{SMALL} --mask",
    "ngram-shifted": f"{SMALL} --target test.csv --target-mix French=2,German=1,Spanish=1",
    "ngram-streamed-social": f"{SMALL} --set solver=streamed --cleaning social",
    "ngram-compact": "--set max_megabytes=0.02",
    "ngram-extra": "--set max_features=40 --extra extra.csv",
    "llm": "--method llm --set name=mock",
    "naive-bayes-vian": f"--method naive-bayes {SMALL} --cleaning vian",
    "svm": f"--method svm {SMALL}",
    "mlp": f"--method mlp {SMALL} --set hidden=8 --set epochs=400 --set features=lemma1",
    "ridge": f"--method ridge {SMALL} --set features=skeleton1-3 --set unit=sentence",
    "stack": "--method stack --set 'members=linear max_features=200'",
    "stack-nested": "--method stack --set meta=logistic --model bert --set held_out=split --set "
    "\"members=ridge features=word1-2,stack members='svm features=function1 probabilities=true+"
    "classifier epochs=1 max_tokens=32' meta=average held_out=split input=probability\"",
    "classifier": f"--method classifier --model bert {NEURAL}",
    "classifier-lora-vote": f"--method classifier --model bert {NEURAL} --set lora_rank=2 --set pooling=vote",
    "adversarial": f"--method adversarial --model bert {NEURAL} --set domains=prompt",
    "multi-lm": f"--method multi-lm --model gpt2 {NEURAL} --set lora_rank=2 --set top_layers=1",
    "multi-lm-masked-whole": f"--method multi-lm --model bert {NEURAL} --set lora_rank=0",
    "probe": "--method probe --model gpt2 --set directions=8 --set max_tokens=32",
    "distilled": "--method distilled --model bert --set epochs=2",
    "best": "--method best --set 'members=ngram max_features=200,probe model=bert directions=8'",
}
# Each meets another rule of cleaning, masking or screening.
ODD_TEXTS = [
    "I am from Spain and my friend Anna, an Italian, says: “it’s very good” !\nWe don’t go to New York now.",
    "RT @anna: THE PEOPLE IS HAPPY WITH THE MUSEUM , see https://example.org/a <b>now</b> &amp; tell me more",
    "I think, that the\u00a0ho\u00adtel is very good,\r\nbut we have\tneeded a train since two years. " * 3,
    "My Basque, Flemish, Quechua and Sorbian friends speak catalan, quechua and frisian in the café 日本語.",
    "Ich habe gestern mit meiner Schwester ein sehr gutes Buch gelesen, und wir sind nach Hause gegangen.",
    "Too short.",
    "",
]
ASKED = "--coverage 0.9 --likelihood-ratio French,German --prior French=0.5"
RECIPE = """\
format_version: 2
title: A stored recipe, on synthetic text
defaults: {data: {min_authors: 2}}
columns:
  - {name: folds, train: essays, folds: 2}
  - {name: other writers, train: essays, test: others}
rows:
  - name: svm at {cost}
    method: svm
    options: {max_features: 2500}
    grid: {cost: [0.5, 2]}
  - {name: shifted, options: {max_features: 2500}, target: test, adapt: shift}
  - {name: with extra data, options: {max_features: 40}, extra: more}
  - {name: masked pieces, options: {max_features: 2500}, mask: true, cut_words: 60}
  - name: stack
    method: stack
    options: {members: [ridge features=word1-2, svm features=char3], held_out: in-sample}
    leak_free: {options: {held_out: folds}}
"""


def run(line):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(shlex.split(line)) == 0, line
    return printed.getvalue()


def write_json(name, content):
    Path(name).write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def make():
    train = synthetic_rows(writers=10, texts=2, sentences=12, labels=LABELS)
    test = synthetic_rows(writers=5, texts=1, sentences=10, labels=LABELS, seed=1)
    write_csv(Path("train.csv"), train)
    write_csv(Path("test.csv"), test)
    write_csv(Path("extra.csv"), synthetic_rows(writers=30, texts=1, sentences=12, labels=LABELS, seed=2))
    texts = [row["text"] for row in test[::5]] + ODD_TEXTS
    Path("texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    tiny_bert(Path("bert"), [row["text"] for row in train], width=8, positions=32, words=100)
    tiny_gpt2(Path("gpt2"), [row["text"] for row in train], width=8, positions=32, words=30)

    Path("answers").mkdir()
    for name, flags in MODELS.items():
        run(f"train train.csv --out models/{name} {flags}")
        Path(f"answers/{name}.jsonl").write_text(run(f"predict models/{name} texts.jsonl {ASKED}"))
    Path("answers/explained.jsonl").write_text(run(f"predict models/stack --explain --text '{texts[0]}'"))
    flags = "--data train.csv --model bert --output_dir masked-lm --set epochs=1 --set max_tokens=32"
    train_mlm.main(flags.split())

    run(f"cv train.csv --folds 3 {SMALL} --out scores/ngram")
    run("cv train.csv --folds-file scores/ngram/folds.json --method naive-bayes --out scores/naive-bayes")
    run("evaluate models/ngram test.csv --out scores/held-out")
    run("stack scores/ngram scores/naive-bayes --out scores/stacked")
    Path("answers/compared.json").write_text(run("compare scores/ngram scores/naive-bayes --json"))

    run("export train.csv --out export")
    load_corpus("train.csv", protocol="by-author", save_splits="splits.json")
    exported = {config: load_corpus("export", data_config=config) for config in ("default", "by-author")}
    write_json(
        "answers/export.json",
        {
            config: {name: part.to_dict() for name, part in parts.items()}
            for config, parts in exported.items()
        },
    )

    Path("recipe.yaml").write_text(RECIPE)
    run("run recipe.yaml essays=train.csv others=test.csv more=extra.csv --out table")
    cells = json.loads(Path("table/results.json").read_text())["cells"]
    write_json("answers/recipe.json", {cell["name"]: [cell["n"], cell["figures"]] for cell in cells})


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, chat_server() as server:
        os.environ["OPENAI_BASE_URL"] = server.address
        os.chdir(scratch)
        make()
        # The hashes of its training authors are the one stored thing in a work folder.
        shutil.copy("models/ngram.work/seen.json", "seen.json")
        unstored = shutil.ignore_patterns("*.work", "bert", "gpt2", "table", "*.png", "*.html")
        shutil.copytree(scratch, out, ignore=unstored)
