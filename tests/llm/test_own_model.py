"""From a model's labels to a model of one's own. That they are model-labelled is never forgotten."""

import json
import re

import pytest
from support.chat_server import refusal
from support.fixtures import write_csv

import nativelang
from nativelang.dataset_scripts.corpora.catalog import find_corpus
from nativelang.dataset_scripts.synthetic import synthetic_rows

ROWS = [{name: row[name] for name in ("text", "label", "author")} for row in synthetic_rows(writers=4)]
RIDGE = ("--method", "ridge", "--set", "features=word1")


@pytest.fixture
def label(cli, chat, tmp_path):
    """Runs `predict`. The server refuses one text, and names no L1 for another."""

    def run(out, rows=None):
        labels = iter([refusal(400, "content_filter"), "No idea", *(row["label"] for row in ROWS[2:])])
        chat.answer = lambda request: next(labels)
        rows = rows or [{"text": row["text"], "author": row["author"]} for row in ROWS]
        data = write_csv(tmp_path / "texts.csv", rows)
        assert cli("predict", "llm:m parallel=1", data, "--keep-columns", "--out", tmp_path / out).code == 0
        return tmp_path / out

    return run


def says_accuracy(text):
    return re.findall(r"(?i).{0,30}accuracy.{0,30}", text)


@pytest.mark.parametrize("out", ["out.csv", "out.jsonl", "out.xlsx", "shards"])
def test_every_output_is_read_as_model_labelled_and_its_uncertain_rows_are_counted(out, label, cli, tmp_path):
    code, _, err = cli("train", label(out), *RIDGE, "--out", tmp_path / "model")
    card = (tmp_path / "model/README.md").read_text().partition("## Limits")[0]
    assert code == 0 and "2 row(s) that got no label from predict, as uncertain" in err
    assert "learnt from model-labelled texts" in card and "| Agreement |" in card and not says_accuracy(card)


def test_figures_against_them_are_called_agreement(label, cli, tmp_path):
    data, results = label("out.csv"), tmp_path / "results"
    printed = cli("cv", data, *RIDGE, "--folds", 2, "--out", results).out
    compared = cli("compare", results, results).out
    evaluated = cli("evaluate", "learner", data, "--out", tmp_path / "evaluated").out
    for shown in (printed, compared, evaluated, (results / "report.html").read_text()):
        assert "agreement" in shown and not says_accuracy(shown)
    assert json.loads((results / "metrics.json").read_text())["measure"] == "agreement"


def test_the_users_own_labels_beside_them_still_give_accuracy(label):
    data = label("out.csv", [{"text": row["text"], "L1": row["label"]} for row in ROWS])
    assert not any("model-labelled" in name for name in nativelang.load_corpus(data)["train"]["corpus"])


def test_an_export_stays_model_labelled_without_the_files_name(label, cli, tmp_path):
    assert cli("export", label("private.csv"), "--out", tmp_path / "export").code == 0
    [name] = set(nativelang.load_corpus(tmp_path / "export")["train"]["corpus"])
    assert "a model guessed" in (tmp_path / "export/README.md").read_text()
    assert name.endswith("(model-labelled)") and "private" not in name


def test_a_corpus_keeps_its_terms():
    assert find_corpus("fce (model-labelled)").restricted
