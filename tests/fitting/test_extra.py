"""A few essays, and many speeches as extra data."""

import json
from unittest import mock

import numpy as np
import pytest
import yaml
from support import corpora
from support.fixtures import write_csv
from support.genres import accuracy, answers, corpus

import nativelang
from nativelang.core.documents import from_rows
from nativelang.core.errors import InputError
from nativelang.fitting.extra import Extra
from nativelang.methods.attribution import Tokens
from nativelang.methods.contract import Context
from nativelang.model_cards.push import read_contents
from nativelang.recipes.cells import build, merge
from nativelang.stacking.ensemble.with_extra import WithExtra
from nativelang.stacking.linear.ridge import Ngram
from nativelang.trainers.options import ProbeOptions
from nativelang.trainers.probe import Probe

L1S = ["French", "German", "Russian", "Spanish"]
ESSAYS = corpus("essays", L1S, 0, writers=8, sentences=3)
NEW = corpus("new", L1S, 1, writers=50, sentences=3)
SPEECHES = corpus("speeches", [*L1S, "Japanese"], 2, writers=50, genre="speech")


@pytest.fixture(scope="module")
def model():
    return nativelang.train(ESSAYS, extra=SPEECHES)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "essays.csv", ESSAYS)
    write_csv(tmp_path / "speeches.csv", SPEECHES)
    return tmp_path


@pytest.fixture
def second_models(monkeypatch):
    trained, real = [], Extra._train
    monkeypatch.setattr(Extra, "_train", lambda *args: trained.append(args) or real(*args))
    return trained


def test_it_helps_and_leaves_the_l1s_as_they_are(model):
    assert model.labels == L1S
    assert accuracy(model, NEW) > accuracy(nativelang.train(ESSAYS), NEW) + 0.05


def test_it_helps_a_method_that_is_no_ridge():
    options = {"validation_share": 0.5}
    plain, helped = (nativelang.train(ESSAYS, "svm", options=options, extra=one) for one in (None, SPEECHES))
    assert accuracy(helped, NEW) > accuracy(plain, NEW) + 0.05


def test_misleading_data_earns_no_weight():
    swapped = dict(zip(L1S, L1S[1:] + L1S[:1], strict=True))
    wrong = [row | {"label": swapped[row["label"]]} for row in SPEECHES if row["label"] in L1S]
    model = nativelang.train(ESSAYS, extra=wrong)
    assert model.training["extra"]["weight"] == 0
    assert (answers(model, NEW) == answers(nativelang.train(ESSAYS), NEW)).all()


def test_it_is_saved_loaded_and_credited(model, tmp_path):
    model.save_pretrained(tmp_path / "model")
    loaded, texts = nativelang.Identifier.from_pretrained(tmp_path / "model"), [row["text"] for row in NEW]
    assert loaded.predict(texts, explain=False) == model.predict(texts)
    assert read_contents(tmp_path / "model").corpora == ["essays", "speeches"]
    assert "Extra training data: speeches" in (tmp_path / "model" / "README.md").read_text()
    assert nativelang.evaluate(loaded, SPEECHES[:5] + NEW[::10]).table.details["left_out"] == 5


def test_the_explanation_adds_up_to_the_scores(model):
    method, texts = model.method, [model.preprocessing(row["text"]) for row in NEW[:2]]
    totals = np.array([method.contributions(Tokens(text)).values.sum(axis=0) for text in texts])
    assert np.allclose(np.diff(totals, axis=0), np.diff(method.score(texts).scores, axis=0), atol=1e-4)


@pytest.mark.parametrize(
    ("method", "options"),
    [("ngram", {}), ("ngram", {"solver": "streamed"}), ("ridge", {}), ("probe", {})],
)
def test_unlabelled_background_teaches_that_a_genre_is_no_sign_of_an_l1(method, options, request):
    options = {"model": request.getfixturevalue("gpt2"), "directions": 8} if method == "probe" else options
    rows = corpus("essays", L1S[:3], 0) + corpus("essays", L1S[3:], 1, genre="diary")
    background = [{"text": row["text"]} for row in corpus("blogs", ["Japanese"], 2, 600, "diary")]
    diaries = corpus("new", L1S[:3], 3, genre="diary")
    plain, helped = (nativelang.train(rows, method, options=options, extra=one) for one in (None, background))
    assert np.mean(answers(helped, diaries) == L1S[3]) < np.mean(answers(plain, diaries) == L1S[3]) - 0.2
    assert len(helped.history.scores) <= len(rows)


def test_unlabelled_texts_of_the_same_kind_are_left_out():
    model = nativelang.train(ESSAYS, extra=[{"text": row["text"]} for row in NEW])
    assert isinstance(model.method, Ngram) and model.training["extra"]["background"] == 0


def test_rows_that_meet_any_split_of_the_data_are_dropped_aloud(notes):
    data = [row | {"split": "train"} for row in ESSAYS] + [row | {"split": "test"} for row in NEW[:4]]
    shared = [SPEECHES[0] | {"author": NEW[0]["author"].upper()}, SPEECHES[1] | {"text": ESSAYS[0]["text"]}]
    model = nativelang.train(data, extra=shared + SPEECHES[2:100])
    assert "Dropped 2 extra text(s)" in notes.text
    assert model.training["extra"]["texts"] == 98


def test_the_datas_flags_neither_break_nor_filter_it_and_its_test_split_is_left():
    data = [{"essay": row["text"], "tongue": row["label"], "pupil": row["author"]} for row in ESSAYS]
    extra = [row | {"split": "test" if number % 10 == 0 else "train"} for number, row in enumerate(SPEECHES)]
    flags = {"text_column": "essay", "label_column": "tongue", "author_column": "pupil", "max_per_label": 8}
    model = nativelang.train(data, extra=extra, labels=L1S[:2], min_authors=8, protocol="by-author", **flags)
    assert (model.training["extra"]["texts"], model.training["extra"]["background"]) == (90, 135)


def test_one_shared_l1_is_left_out_with_a_warning(notes):
    assert nativelang.train(ESSAYS, extra=SPEECHES[:50]).training["extra"]["texts"] == 0
    assert "only French of the data's L1s" in notes.text


def test_data_with_only_held_out_splits_is_refused():
    with pytest.raises(InputError, match="no train split"):
        nativelang.train(ESSAYS, extra=[SPEECHES[0] | {"split": "test"}, SPEECHES[1] | {"split": "dev"}])


def test_cv_tests_on_the_data_alone_and_trains_the_second_model_once(cli, files, second_models):
    fce = f"fce:{corpora.write_fce(files)}"
    assert (
        cli("cv", "essays.csv", "--extra", "speeches.csv", "--extra", fce, "--folds", 2, "--out", "a").code
        == 0
    )
    metrics = json.loads((files / "a" / "metrics.json").read_text())
    assert (metrics["n"], len(second_models)) == (len(ESSAYS), 1)
    assert metrics["details"]["extra"]["corpora"] == ["fce", "speeches"]


def test_a_run_is_not_resumed_with_other_extra_data(cli, files, monkeypatch):
    command = ("cv", "essays.csv", "--folds", 2, "--out", "out")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("nativelang.evaluation.cross_validate.audit_warnings", lambda _: 1 / 0)
        nativelang.cross_validate("essays.csv", folds=2, extra="speeches.csv", out="out")
    assert cli(*command, "--resume").code == 2
    assert "already done" in cli(*command, "--extra", "speeches.csv", "--resume").err


def test_a_recipe_takes_extra_data_past_its_data_flags(cli, files, second_models):
    rows = [{"name": "plain"}, {"name": "more", "extra": "speeches"}]
    column = {"name": "essays", "train": "essays", "folds": 2, "data": {"max_per_label": 8}}
    recipe = {"format_version": 2, "title": "T", "columns": [column], "rows": rows}
    (files / "r.yaml").write_text(yaml.safe_dump(recipe))
    outcome = cli("run", "r.yaml", "essays=essays.csv", "speeches=speeches.csv", "--out", "out")
    assert (outcome.code, len(second_models)) == (0, 1)
    assert "200 texts of the L1s, and 50 as background" in outcome.err
    assert outcome.err.count("second model earns") == 2


def test_a_stranger_text_gets_more_of_the_second_model_also_after_saving(model, tmp_path):
    model.save_pretrained(tmp_path / "model")
    usual = ESSAYS[0]["text"]
    texts = [usual, " ".join(reversed(usual.split()))]  # the same words, in pairs that no writer used
    for method in (model.method, nativelang.Identifier.from_pretrained(tmp_path / "model").method):
        added = method.score(texts).scores - method.main.score(texts).scores
        plain = method.second.scores(texts) @ method.matrix + method.shift
        assert np.allclose(added, plain * [[1], [4]], atol=1e-4)


def in_german(rows):
    text = "Gestern bin ich mit {} Freunden ins Kino gegangen, und wir haben dort sehr viel gelacht."
    return [row | {"text": f"{text.format(number)} " * 3} for number, row in enumerate(rows)]


def test_extra_data_in_another_language_is_left_out(notes):
    german = [row | {"corpus": "german"} for row in in_german(NEW[::5])]
    extra = nativelang.train(ESSAYS, extra=[german, SPEECHES]).training["extra"]
    assert "Left out 40 extra text(s) in German" in notes.text
    assert (extra["corpora"], extra["texts"]) == (["speeches"], 200)


@pytest.mark.parametrize("case", ["small", "large", "German", "other L1s", "taken", "not installed"])
def test_train_suggests_the_imitations_only_where_they_can_help(
    case, cli, files, few_imitations, monkeypatch
):
    other_l1s = dict(zip(L1S, ["French", "Finnish", "Zulu", "Welsh"], strict=True))
    rows = {
        "German": in_german(ESSAYS),
        "other L1s": [row | {"label": other_l1s[row["label"]]} for row in ESSAYS],
    }
    write_csv(files / "data.csv", rows.get(case, ESSAYS))
    if case == "large":
        monkeypatch.setattr("nativelang.cli.training._FEW_TEXTS", len(ESSAYS))
    if case == "not installed":
        monkeypatch.setattr("nativelang.ready.catalog.__file__", str(files / "catalog.py"))
    outcome = cli(
        "train", "data.csv", "--out", "model", *(["--extra", "imitated:"] if case == "taken" else [])
    )
    assert (outcome.code, "--extra imitated:" in outcome.out) == (0, case == "small")


@pytest.mark.parametrize(("extra", "taken"), [(None, ["imitated"]), ("none", []), (SPEECHES, ["speeches"])])
def test_best_takes_the_imitations_unless_it_is_told_otherwise(extra, taken, few_imitations):
    model = nativelang.train(ESSAYS, "best", options={"members": ["ngram", "ridge"]}, extra=extra)
    assert model.training["corpora"] == ["essays", *taken]


@pytest.mark.parametrize(
    ("row", "taken"),
    [({}, ["imitated"]), ({"extra": "none"}, []), ({"extra": "mine"}, ["mine"]), ({"method": "ngram"}, [])],
)
def test_so_does_best_in_a_recipe(row, taken):
    _, data = build(merge([{"train": "essays", "folds": 2, "method": "best"}, row]))
    assert [name for source in data.extra for name in source.corpora] == taken


def probe_scores(gpt2, extra):
    options, context = ProbeOptions(model=str(gpt2), width=16), Context(extra=extra and from_rows(extra))
    probe, essays = Probe(L1S, options, context), from_rows(ESSAYS)
    probe.fit(essays, None, None)
    return probe, probe.score([row["text"] for row in NEW]).scores


def test_a_probe_starts_from_the_extra_texts(gpt2):
    truth = [L1S.index(row["label"]) for row in NEW]
    more = corpus("more", L1S, 3, writers=100, sentences=3)
    (_, plain), (probe, helped) = probe_scores(gpt2, None), probe_scores(gpt2, more)
    assert np.mean(helped.argmax(axis=1) == truth) > np.mean(plain.argmax(axis=1) == truth) + 0.05
    # Under another author's row, a text is new to the probe, and its held-out scores are near its own.
    held_out = probe.score_held_out([row["text"] for row in NEW], np.zeros(len(NEW), int)).scores
    assert np.abs(held_out - helped).mean() < np.abs(plain - helped).mean() / 3


def test_a_students_teacher_takes_the_second_model_and_scores_the_extra_texts(bert):
    options = {"model": bert, "epochs": 0.01, "validation_share": 0}
    speeches = [row for row in SPEECHES if row["label"] in L1S]
    with mock.patch.object(WithExtra, "score", autospec=True, side_effect=WithExtra.score) as score:
        model = nativelang.train(ESSAYS, "distilled", options=options, extra=speeches)
    asked = {word for call in score.call_args_list for text in call.args[1] for word in text.split()}
    in_essays, in_speeches = (
        {word for row in rows for word in row["text"].split()} for rows in (ESSAYS, speeches)
    )
    assert asked & (in_speeches - in_essays)
    assert not isinstance(model.method, WithExtra)
