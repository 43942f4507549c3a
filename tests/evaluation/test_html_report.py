"""The results folder of evaluate and cv."""

import json
from collections import Counter
from dataclasses import replace
from html.parser import HTMLParser
from unittest import mock

import numpy as np
import pytest
from support.fixtures import write_csv

from nativelang import Identifier
from nativelang.answers.familiarity import Familiarity
from nativelang.core.documents import from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.evaluation.evaluate import measure_model
from nativelang.text import preprocessing

GERMAN = "Letzten Sommer habe ich meine Tante besucht, die am Meer wohnt. Wir sind jeden Morgen geschwommen."
MARKUP = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def evaluated(ngram_model, tmp_path_factory):
    rows = synthetic_rows(writers=10, texts=2, sentences=3, seed=4)
    rows[0] |= {"text": GERMAN, "prompt": MARKUP}
    rows[1] |= {"text": "Too short"}
    rows[2] |= {"text": rows[3]["text"]}
    model, out = Identifier.from_pretrained(ngram_model), tmp_path_factory.mktemp("results") / "out"
    result = measure_model(model, from_rows(rows))
    result.save(out)
    return model, rows, result.metrics, Page(out / "report.html")


def test_the_page_stands_alone_and_shows_the_users_text_as_text(evaluated):
    *_, page = evaluated
    assert [address[:10] for address in page.addresses] == ["data:image"] and "polyline" in page.tags
    assert not page.tags & {"script", "link", "iframe"}
    assert MARKUP in page.text


def test_the_page_has_every_part(evaluated):
    model, _, metrics, page = evaluated
    parts = ["Confusion matrix", "per L1", "By length", "By prompt", "By proficiency", "Reliability diagram"]
    figures = [f"{metrics['accuracy']:.3f}", f"{metrics['calibration_error']:.3f}", ", ".join(model.labels)]
    assert metrics["audit"] and metrics["warnings"]
    for part in [
        *parts,
        "against coverage",
        "2 likeliest",
        "Romance",
        *figures,
        *metrics["audit"],
        *metrics["warnings"],
    ]:
        assert part in page.text


def test_coverage_and_sets_are_those_of_predict(evaluated):
    model, rows, metrics, page = evaluated
    given = model.predict([row["text"] for row in rows])
    right = [one.label == row["label"] for one, row in zip(given, rows, strict=True) if one.label]
    assert metrics["statuses"] == Counter(one.status for one in given) and len(metrics["statuses"]) == 4
    assert (metrics["coverage"], metrics["labelled_accuracy"]) == (len(right) / 100, np.mean(right))
    assert f"{np.mean(right):.1%} of those labels are right" in page.text
    answers = model.predict([row["text"] for row in rows], coverage=0.9, min_words=1, any_language=True)
    covered = [row["label"] in answer.label_set for row, answer in zip(rows, answers, strict=True)]
    size = np.mean([len(answer.label_set) for answer in answers])
    assert metrics["label_sets"]["0.9"] == pytest.approx({"coverage": np.mean(covered), "size": size})


def test_labels_for_an_l1_that_the_model_lacks_are_counted_apart(cli, ngram_model, new_learners, tmp_path):
    rows = [row | {"label": row["label"].replace("French", "Thai")} for row in new_learners]
    given = Identifier.from_pretrained(ngram_model).predict([row for row in rows if row["label"] == "Thai"])
    count = sum(bool(one.label) for one in given)
    printed = cli(
        "evaluate", ngram_model, write_csv(tmp_path / "in.csv", rows), "--out", tmp_path / "out"
    ).out
    assert json.loads((tmp_path / "out/metrics.json").read_text())["unknown_coverage"] == count / 16 > 0
    assert (
        f"Thai {count} of 16" in printed and f"Thai {count} of 16" in Page(tmp_path / "out/report.html").text
    )


def test_a_test_text_is_cleaned_and_measured_once(evaluated, new_learners):
    model = replace(evaluated[0], method_name="other")  # ngram is scored a second time, masked
    with (
        mock.patch.object(preprocessing, "neutral", side_effect=preprocessing.neutral) as cleaned,
        mock.patch.object(
            Familiarity, "strangeness", autospec=True, side_effect=Familiarity.strangeness
        ) as measured,
    ):
        measure_model(model, new_learners)
    assert (cleaned.call_count, measured.call_count) == (len(new_learners), 1)


def test_a_german_model_is_not_judged_by_english_masking(cli, tmp_path):
    rows = [
        {
            "text": f"Ich habe {n} Tage mit der Tante in dem Haus am {place} gewohnt, und es war sehr schön.",
            "label": label,
        }
        for n in range(12)
        for label, place in (("Polish", "Meer"), ("Spanish", "Berg"))
    ]
    outcome = cli("cv", write_csv(tmp_path / "data.csv", rows), "--folds", 2, "--out", tmp_path / "cv")
    assert "accuracy 1.000" in outcome.out and "masked" not in outcome.out


@pytest.mark.parametrize("flags", [[], ["--mask"]])
def test_cv_shows_that_a_model_only_reads_the_country(cli, tmp_path, flags):
    rows = synthetic_rows(writers=40, texts=1, sentences=1, labels=["French"])
    for number, row in enumerate(rows):
        label, home = [("Spanish", "Madrid in Spain"), ("Japanese", "Tokyo in Japan")][number % 2]
        row.update(label=label, text=f"I am from {home} and {number} years old. {row['text']}")
    data, out = write_csv(tmp_path / "data.csv", rows), tmp_path / "cv"
    printed = cli("cv", data, "--folds", 2, "--out", out, *flags).out
    metrics = json.loads((out / "metrics.json").read_text())
    masking = metrics["masking"]
    assert masking["accuracy_masked"] < 0.75 and masking["accuracy_unmasked"] > 0.95
    assert (masking["n"], masking["retrained"], metrics["statuses"]) == (
        40,
        bool(flags),
        {"uncertain" if flags else "ok": 40},
    )
    assert metrics["accuracy"] == masking["accuracy_masked" if flags else "accuracy_unmasked"]
    sentence = f"Accuracy is {masking['accuracy_masked']:.3f} with names"
    assert sentence in printed and sentence in Page(out / "report.html").text


def test_cv_names_its_data_and_the_removed_l1s(cli, learners, tmp_path):
    rows = [{key: row[key] for key in ("text", "label", "author")} for row in learners]
    flags = ["--method", "naive-bayes", "--labels", "French,German,Spanish", "--folds", 2, "--fold", 0]
    assert cli("cv", write_csv(tmp_path / "spring.csv", rows), *flags, "--out", tmp_path / "cv").code == 0
    page = (tmp_path / "cv/report.html").read_text()
    assert "documents of spring" in page and "removed from the data: Japanese, Russian." in page


def test_an_l1_brings_no_control_code_to_the_terminal(cli, ngram_model, new_learners, tmp_path):
    rows = new_learners.to_list()
    rows[-2:] = [row | {"label": "Odd\x1b[2Jone"} for row in rows[-2:]]
    outcome = cli("evaluate", ngram_model, write_csv(tmp_path / "new.csv", rows), "--out", tmp_path / "out")
    assert "Odd [2Jone" in outcome.out and "\x1b" not in outcome.out
