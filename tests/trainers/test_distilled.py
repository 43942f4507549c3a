import json
from unittest import mock

import numpy as np
import pytest
from support.neural import few_learners
from transformers import pipeline

import nativelang
from nativelang.core.documents import column, from_rows
from nativelang.core.errors import InputError
from nativelang.stacking.linear.ridge import Ngram
from nativelang.trainers.tokenization import TextSplitter
from nativelang.trainers.train_distil import soft_targets

BRIEF = {"epochs": 0.2, "validation_share": 0.3}


def test_a_student_learns_from_its_teacher_and_plain_pipeline_runs_it(
    cli, bert, learners_csv, new_learners, tmp_path
):
    flags = ["--method", "distilled", "--model", bert, "--set", "epochs=6"]
    assert cli("train", learners_csv, *flags, "--out", tmp_path / "model").code == 0
    truth = np.array(column(new_learners, "label"))
    assert nativelang.evaluate(tmp_path / "model", new_learners).metrics["accuracy"] > 0.6
    answers = pipeline("text-classification", str(tmp_path / "model"))(
        column(new_learners, "text"), truncation=True
    )
    assert np.mean(truth == [answer["label"] for answer in answers]) > 0.5


def test_the_teacher_never_sees_the_calibrating_authors_and_scores_the_unlabelled_text(bert):
    unlabelled = [{"text": "zebra " * 30}]
    with (
        mock.patch.object(Ngram, "fit", autospec=True, side_effect=Ngram.fit) as fit,
        mock.patch.object(Ngram, "score", autospec=True, side_effect=Ngram.score) as score,
    ):
        model = nativelang.train(
            few_learners(), "distilled", options=BRIEF | {"model": bert}, target=unlabelled
        )
    taught, calibrating = (
        set(column(fit.call_args.args[1], "author")),
        set(model.history.scores.column("author")),
    )
    assert calibrating and taught.isdisjoint(calibrating)
    asked = [text for call in score.call_args_list for text in call.args[1]]
    assert any("zebra" in text for text in asked)
    theirs = [
        row["text"]
        for row in few_learners()
        if row["author"].split(":")[-1] in {a.split(":")[-1] for a in taught}
    ]
    assert all("zebra" in window or any(window in text for text in theirs) for window in asked)


def test_a_saved_teacher_hands_on_its_corpora_and_must_not_know_the_calibrating_authors(bert, tmp_path):
    def rows(seed, corpus):
        return [row | {"author": f"{corpus}-{row['author']}"} for row in few_learners(seed)]

    teacher = nativelang.train(rows(5, "other"), out=tmp_path / "teacher")
    options = BRIEF | {"model": bert, "teacher": str(tmp_path / "teacher")}
    nativelang.train(rows(0, "own"), "distilled", options=options, out=tmp_path / "student")
    manifest = (tmp_path / "student" / "nativelang.json").read_text()
    assert json.loads(manifest)["training"]["checkpoint_corpora"] == teacher.training["corpora"]
    assert str(tmp_path) not in manifest
    with pytest.raises(InputError, match="teacher=ngram"):
        nativelang.train(rows(5, "other"), "distilled", options=options)


@pytest.mark.parametrize("words", [0, 1, 4, 5, 9, 61, 62, 63, 200])
def test_each_example_has_the_teachers_score_of_its_own_tokens(bert, words):
    letters = np.random.default_rng(words).choice(["a", "b"], size=(2, words))
    documents = from_rows({"text": " ".join(row)} for row in [*letters, "ab" * 6 + "aaaaabbbbb"])
    splitter = TextSplitter(bert, 512)
    passages, a = splitter.dataset(documents), splitter.tokenizer.convert_tokens_to_ids("a")

    def teacher(texts):
        return np.array([[text.count("a"), 0] for text in texts])

    targets = soft_targets(teacher, documents, passages, splitter, window=5, epochs=3, seed=0)
    pairs = {
        (tokens.count(a), round(float(scores[0]), 4))
        for epoch in range(3)
        for row, ids in enumerate(column(passages, "input_ids"))
        for tokens, scores in targets.examples(epoch, row, ids[1:-1], joined=1)
    }
    counts, scores = zip(*sorted(pairs), strict=True)
    assert len(set(counts)) == len(counts) > 1 and list(scores) == sorted(scores)


def test_a_classifier_with_little_data_points_to_distillation(cli, bert, learners_csv, tmp_path):
    flags = ["--method", "classifier", "--model", bert, "--set", "epochs=0.01", "--out", tmp_path / "model"]
    assert "--method distilled" in cli("train", learners_csv, *flags).err
