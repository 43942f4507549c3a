import json
import logging
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from support.neural import LABELS, PLAIN_SGD, few_learners, fitted, killed_after, new_scores
from transformers import pipeline

from nativelang import Identifier
from nativelang.core.documents import column
from nativelang.core.errors import InputError
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import train
from nativelang.metrics.score_files import read_scores
from nativelang.trainers.train_cls import balanced_weights


@pytest.fixture(scope="module")
def saved(bert, learners, tmp_path_factory):
    out = tmp_path_factory.mktemp("classifier") / "model"
    return out, train(learners, Plan("classifier", {"model": bert, "epochs": 10}), out)


def test_it_learns_the_planted_errors(saved, new_learners):
    predictions = saved[1].predict(column(new_learners, "text"), min_confidence=0)
    assert (
        np.mean(np.array([p.label for p in predictions]) == column(new_learners, "label")) > 0.4
    )  # chance is 0.2


def test_a_saved_model_predicts_the_same_after_loading(saved, new_learners):
    texts = column(new_learners, "text")
    before, after = saved[1].predict(texts), Identifier.from_pretrained(saved[0]).predict(texts)
    for first, second in zip(before, after, strict=True):
        assert second.probabilities == pytest.approx(first.probabilities, abs=1e-5)


def test_the_folder_holds_no_pickle_and_the_logits_are_exported(saved):
    assert {path.suffix for path in saved[0].iterdir()} <= {".json", ".safetensors", ".md", ".txt", ".py"}
    table = read_scores(saved[0].with_name("model.work") / "validation.parquet")
    assert (table.uncalibrated().kind, table.origin, table.labels) == ("logit", "held-out", saved[1].labels)


def test_plain_pipeline_gives_the_same_top_label(saved):
    texts = [text for text in column(few_learners(), "text") if len(text.split()) < 30]
    theirs = [answer["label"] for answer in pipeline("text-classification", str(saved[0]))(texts)]
    assert len(set(theirs)) > 1
    assert theirs == [
        prediction.label for prediction in saved[1].predict(texts, min_words=1, min_confidence=0)
    ]


@pytest.mark.parametrize(("checkpoint", "rank"), [("bert", 4), ("gpt2", 0), ("gpt2", 4)])
def test_adapters_and_causal_models_export_to_plain_pipeline(checkpoint, rank, request, tmp_path):
    method = fitted("classifier", request.getfixturevalue(checkpoint), lora_rank=rank)
    method.save(tmp_path)
    texts = ["I think, that it is good.", "Is [SEP] or <|endoftext|> it ?"]
    answers = pipeline("text-classification", str(tmp_path), top_k=None, function_to_apply="none")(
        texts, batch_size=2
    )
    by_label = [{entry["label"]: entry["score"] for entry in answer} for answer in answers]
    method.splitter.size = 64
    expected = [[scores[label] for label in LABELS] for scores in by_label]
    np.testing.assert_allclose(method.score(texts).scores, expected, atol=1e-5)
    # Beside config.json, an adapter's files would make transformers load it in place of the merged model.
    assert [path.name for path in tmp_path.glob("adapter*")] == (["adapter"] if rank else [])


def test_lora_changes_the_linear_layers_and_not_the_embeddings(bert):
    start, end = (
        load_file(f"{bert}/model.safetensors"),
        fitted("classifier", bert, lora_rank=4).model.state_dict(),
    )
    embeddings, query = (
        "bert.embeddings.word_embeddings.weight",
        "bert.encoder.layer.0.attention.self.query.weight",
    )
    assert torch.equal(start[embeddings], end[embeddings])
    assert 1 <= torch.linalg.matrix_rank(end[query] - start[query], atol=1e-5) <= 4


@pytest.mark.parametrize("checkpoint", ["bert", "gpt2"])
def test_a_text_is_scored_whole_and_the_same_alone_as_in_a_batch(checkpoint, request):
    method = fitted("classifier", request.getfixturevalue(checkpoint), epochs=0.1, max_tokens=9999)
    texts = ["It is good.", "", "I think that the park is very busy. " * 40, "Is it ?"]
    together = method.score(texts)
    lengths = [len(method.splitter.tokenizer.tokenize(text)) for text in texts]
    assert np.bincount(together.document, together.tokens).tolist() == lengths
    assert np.count_nonzero(together.document == 2) > 1
    alone = np.concatenate([method.score([text]).scores for text in texts])
    np.testing.assert_allclose(together.scores, alone, atol=1e-5)


@pytest.mark.parametrize("checkpoint", ["bert", "gpt2"])
def test_int8_changes_the_scores_only_slightly(checkpoint, request):
    method = fitted("classifier", request.getfixturevalue(checkpoint), epochs=0.1)
    plain = new_scores(method)
    method.use_int8()
    assert 0 < np.abs(new_scores(method) - plain).mean() < 0.1 * plain.std()


def test_predict_takes_int8_for_a_classifier_only(cli, saved, ngram_model):
    text = ["--text", "I think, that the park is very busy, and I hope, that we become another one."]
    plain, fast = (json.loads(cli("predict", saved[0], *text, *flags).out) for flags in ([], ["--int8"]))
    assert fast["probabilities"] != plain["probabilities"]
    assert fast["probabilities"] == pytest.approx(plain["probabilities"], abs=0.05)
    refused = cli("predict", ngram_model, *text, "--int8")
    assert refused.code == 2
    assert "Drop --int8" in refused.err


def test_accumulation_gives_the_update_of_one_large_batch(bert):
    context = {"training_arguments": PLAIN_SGD}
    whole = new_scores(fitted("classifier", bert, context=context))
    accumulated = new_scores(fitted("classifier", bert, context=context, device_batch_size=2))
    np.testing.assert_allclose(accumulated, whole, atol=1e-5)
    assert not np.allclose(
        new_scores(fitted("classifier", bert, context=context, batch_size=2)), whole, atol=1e-3
    )


def test_flags_that_shuffle_or_drop_rows_leave_the_scores_in_order(bert):
    flags = {"train_sampling_strategy": "group_by_length", "dataloader_drop_last": True}
    method = fitted("classifier", bert, few_learners(2), context={"training_arguments": flags})
    texts = column(few_learners(), "text")[:7]
    alone = np.concatenate([method.score([text]).scores for text in texts])
    np.testing.assert_allclose(method.score(texts).scores, alone, atol=1e-5)


def test_class_weights_give_each_l1_the_same_total():
    labels = np.array([0] * 10 + [2] * 2)
    np.testing.assert_allclose(np.bincount(labels, balanced_weights(labels, 3)[labels]), [6, 0, 6])


def test_class_weights_take_away_the_lead_of_the_largest_l1(bert):
    def lead(class_weights):
        scores = new_scores(fitted("classifier", bert, class_weights=class_weights, epochs=3)).mean(axis=0)
        return scores[LABELS.index("German")] - scores.mean()

    assert lead(False) > lead(True) + 0.2


def test_a_checkpoint_with_its_own_labels_gets_ours(saved):
    assert fitted("classifier", str(saved[0]), epochs=0.1).model.config.id2label == dict(enumerate(LABELS))


def test_it_stops_early_and_keeps_the_best_epoch(bert, tmp_path):
    # These labels contradict the training labels, so each epoch of learning makes things worse.
    wrong = few_learners().map(lambda row: {"label": LABELS[LABELS.index(row["label"]) - 1]})
    method = fitted("classifier", bert, wrong, context={"work_dir": tmp_path}, epochs=30, patience=2)
    state = json.loads((tmp_path / "checkpoints/trainer_state.json").read_text())
    assert state["best_global_step"] < state["global_step"] < state["max_steps"] / 2
    best = load_file(f"{state['best_model_checkpoint']}/model.safetensors")
    assert all(torch.equal(weight, best[name]) for name, weight in method.model.state_dict().items())


@pytest.mark.parametrize(
    ("name", "rank", "sort"), [("classifier", 0, False), ("classifier", 2, True), ("adversarial", 2, True)]
)
def test_a_run_killed_mid_epoch_resumes_to_the_same_model(
    name, rank, sort, bert_with_dropout, tmp_path, monkeypatch
):
    monkeypatch.setattr("nativelang.trainers.base_trainer.lengths_are_mixed", lambda lengths: sort)

    def run(folder, resume=False):
        context = {"work_dir": tmp_path / folder, "resume": resume, "training_arguments": {"save_minutes": 0}}
        return fitted(
            name, bert_with_dropout, few_learners(2), few_learners(3), context, lora_rank=rank, epochs=1.9
        )

    whole = new_scores(run("whole"))
    with pytest.raises(KeyboardInterrupt), killed_after(7):
        run("killed")
    (tmp_path / "killed/checkpoints/checkpoint-8").mkdir()  # as if the kill came during a save
    with killed_after(3):
        np.testing.assert_allclose(new_scores(run("killed", resume=True)), whole, atol=1e-6)
    with killed_after(0):
        np.testing.assert_allclose(new_scores(run("killed", resume=True)), whole, atol=1e-6)


def test_a_long_run_says_how_long_it_will_take(bert, monkeypatch, caplog):
    monkeypatch.setattr("nativelang.core.progress._SECONDS_BETWEEN_LINES", 0)
    with caplog.at_level(logging.INFO, "nativelang"):
        fitted("classifier", bert, epochs=1)
    assert "Training on CPU: 1 of" in caplog.text and "seconds left" in caplog.text


def test_divergence_is_an_error_and_not_a_model(bert):
    with pytest.raises(InputError, match="Lower learning_rate"):
        fitted("classifier", bert, learning_rate=1e30)


def _drop_head(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["classifier.weight"]
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    "damage",
    [
        _drop_head,
        lambda folder: (folder / "tokenizer.json").unlink(),
        lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"),
        lambda folder: (folder / "config.json").write_text("{"),
    ],
)
def test_a_damaged_folder_is_refused_in_one_line(damage, saved, tmp_path):
    damage(shutil.copytree(saved[0], tmp_path / "copy"))
    with pytest.raises(InputError, match=r"^[^\n]*Restore[^\n]*$"):
        Identifier.from_pretrained(tmp_path / "copy")


@pytest.mark.parametrize(("rate", "warned"), [(1e-7, True), (3e-3, False)])
def test_a_run_that_ends_near_chance_says_so_without_held_out_authors(rate, warned, bert, caplog):
    fitted("classifier", bert, learning_rate=rate, epochs=2 if warned else 12)
    assert ("Training ended near chance" in caplog.text) == warned
