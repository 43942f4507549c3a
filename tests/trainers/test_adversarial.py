import json
import random
from unittest import mock

import numpy as np
import pytest
import torch
from support.neural import PLAIN_SGD, few_learners, fitted, new_scores
from support.tiny_models import tiny_bert
from transformers import AutoModelForSequenceClassification, pipeline
from transformers.models.bert.modeling_bert import BertIntermediate

from nativelang.core.documents import column, from_rows, without_labels
from nativelang.core.errors import InputError
from nativelang.methods.contract import Context
from nativelang.trainers.pretrained import load_model
from nativelang.trainers.train_dann import (
    Adversarial,
    AdversarialModel,
    AdversarialOptions,
    number_domains,
    pace,
    reversal_schedule,
)

SIGNS = {"French": ["informations", "since", "actually"], "German": ["become", "what", "also"]}


def logged(work_dir):
    history = json.loads((work_dir / "checkpoints/trainer_state.json").read_text())["log_history"]
    return [entry for entry in history if "loss" in entry]


def test_the_encoder_gets_the_domain_gradient_reversed_and_the_head_gets_it_straight(bert):
    model = AdversarialModel(
        load_model(AutoModelForSequenceClassification, bert), 2, True, AdversarialOptions()
    )
    batch = {"input_ids": torch.tensor([[2, 9, 8, 3]]), "attention_mask": torch.ones(1, 4, dtype=torch.long)}
    weights = [model.classifier.get_input_embeddings().weight, model.domain_head[0].weight]
    states = model.classifier(**batch, output_hidden_states=True).hidden_states[-1]
    encoder, head = torch.autograd.grad(model.domain_head(states[:, 0]).sum(), weights)
    assert encoder.any()
    for side in model(**batch, target=batch, reversal=0.5)["domain_logits"]:  # the source, then the target
        gradients = torch.autograd.grad(side.sum(), weights, retain_graph=True)
        torch.testing.assert_close(gradients, (-0.5 * encoder, head))


def test_a_piece_that_already_fools_the_head_stops_pushing_the_encoder(bert):
    model = AdversarialModel(
        load_model(AutoModelForSequenceClassification, bert), 2, True, AdversarialOptions()
    )
    model.domain_head[-1].bias.data = torch.tensor([5.0, -5.0])  # sure that everything is from domain 0
    ids = torch.tensor([[2, 9, 8, 3]])

    def pushes(domain):
        logits = model(ids, torch.ones_like(ids), reversal=1, domain_labels=torch.tensor([domain]))
        return torch.autograd.grad(
            logits["domain_logits"].sum(), model.classifier.get_input_embeddings().weight
        )[0].any()

    assert pushes(0)
    assert not pushes(1)


def test_a_piece_pushes_only_as_hard_as_its_l1_is_learnt():
    logits = torch.tensor([[0.0, 0, 0], [0, 20, 0], [20, 0, 0]])
    assert pace(logits, torch.tensor([0, 0, 0])).flatten().tolist() == pytest.approx([0, 0, 10], abs=1e-5)


def test_the_schedule_rises_from_zero_to_one():
    assert [reversal_schedule(p) for p in (0, 0.1, 1)] == pytest.approx([0, 0.4621, 1], abs=1e-4)


def test_weight_zero_equals_the_plain_classifier(bert_with_dropout):
    def scores(name, **options):
        return new_scores(fitted(name, bert_with_dropout, few_learners(2), few_learners(3), **options))

    plain = scores("classifier")
    np.testing.assert_allclose(scores("adversarial", weight=0), plain, atol=1e-6)
    assert not np.allclose(scores("adversarial", weight=1), plain, atol=1e-3)


def test_the_labels_of_the_target_make_no_difference(bert):
    labelled, blank = few_learners(3), without_labels(few_learners(3))
    scores = [
        new_scores(fitted("adversarial", bert, target=target, epochs=1)) for target in (labelled, blank)
    ]
    np.testing.assert_array_equal(*scores)


def texts_with_topics(seed, topics):
    """Each text has five words that are 85% likely to be signs of its L1, and a topic word twice."""
    chance, rows = random.Random(seed), []
    for number in range(256):
        label, other = sorted(SIGNS, reverse=number % 2)
        words = [chance.choice(SIGNS[label if chance.random() < 0.85 else other]) for _ in range(5)]
        words += [topics[label]] * 2
        rows.append(
            {"id": str(number), "text": " ".join(chance.sample(words, 7)), "label": label, "corpus": "c"}
        )
    return from_rows(rows)


def test_at_its_defaults_it_beats_source_only_training_when_the_source_has_a_misleading_cue(tmp_path):
    checkpoint = tiny_bert(tmp_path, [*SIGNS["French"], *SIGNS["German"], "travel", "school"])

    def accuracy(seed, **own):
        # In the source the topic gives the L1 away. In the target everyone writes about travel.
        source = texts_with_topics(seed, {"French": "travel", "German": "school"})
        target = texts_with_topics(seed + 100, {"French": "travel", "German": "travel"})
        options = AdversarialOptions(model=checkpoint, epochs=8, learning_rate=3e-3, batch_size=32, **own)
        method = Adversarial(
            sorted(SIGNS), options, Context(seed, training_arguments={"save_strategy": "no"})
        )
        method.fit(source, None, without_labels(target))
        return np.mean(
            method.score(column(target, "text")).scores.argmax(axis=1) == method.label_numbers(target)
        )

    gains = [accuracy(seed) - accuracy(seed, weight=0) for seed in range(3)]
    assert min(gains) > 0
    assert np.mean(gains) > 0.2


@pytest.mark.parametrize("form", ["reversal", "published"])
def test_both_losses_and_the_domain_accuracy_are_logged(form, gpt2, tmp_path):
    fitted("adversarial", gpt2, context={"work_dir": tmp_path}, form=form, weight=0.5)
    first, last = logged(tmp_path)
    assert last["loss"] == pytest.approx(last["label_loss"] + 0.5 * last["domain_loss"], abs=1e-4)
    assert 0 < last["domain_accuracy"] <= 1
    if form == "published":
        assert first["reversal"] == last["reversal"] == -1
    else:
        assert 0 < first["reversal"] < last["reversal"] < 1


def test_domains_come_from_corpora_or_prompts():
    def documents(*pairs):
        return from_rows({"text": str(pairs), "corpus": corpus, "prompt": prompt} for corpus, prompt in pairs)

    one_corpus, target = documents(("a", "p"), ("a", "q")), documents(("a", "q"), ("a", None))
    assert number_domains(one_corpus, None, "auto").tolist() == [0, 1]
    assert number_domains(one_corpus, target, "auto").tolist() == [0, 0, 1, 1]
    assert number_domains(one_corpus, target, "prompt").tolist() == [0, 1, 1, 2]
    assert number_domains(documents(("a", "p"), ("b", "p")), target, "corpus").tolist() == [0, 1, 2, 2]
    with pytest.raises(InputError, match="--target"):
        number_domains(one_corpus, None, "corpus")


def test_target_texts_that_self_training_labelled_stay_in_the_targets_domain():
    source, target = (
        [{"id": str(number), "text": f"{word} {number}", "corpus": "c"} for number in range(2)]
        for word in ("old", "new")
    )
    labelled = from_rows([*source, target[1]])
    assert number_domains(labelled, from_rows(target), "auto").tolist() == [0, 0, 1, 1, 1]
    assert number_domains(from_rows(source), from_rows(source), "auto").tolist() == [0, 0, 1, 1]


def test_gradient_checkpointing_saves_memory_by_running_layers_twice_and_changes_no_score(bert):
    def run(**flags):
        context = {"training_arguments": PLAIN_SGD | flags}
        with mock.patch.object(
            BertIntermediate, "forward", autospec=True, side_effect=BertIntermediate.forward
        ) as layer:
            method = fitted("adversarial", bert, target=few_learners(3), context=context, epochs=1)
        return new_scores(method), layer.call_count

    (plain, passes), (checkpointed, more_passes) = run(), run(gradient_checkpointing=True)
    assert more_passes == 2 * passes
    np.testing.assert_allclose(checkpointed, plain, atol=1e-5)


def test_it_exports_as_a_plain_classifier(bert, tmp_path):
    method = fitted("adversarial", bert, target=few_learners(3), lora_rank=2, epochs=1)
    method.save(tmp_path)
    (answer,) = pipeline("text-classification", str(tmp_path), function_to_apply="none")("Is it good ?")
    assert answer["score"] == pytest.approx(method.score(["Is it good ?"]).scores.max(), abs=1e-5)
