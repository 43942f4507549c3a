import gc
import json
import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from peft import PeftModel
from support.fixtures import write_csv
from support.neural import LABELS, few_learners, fitted, killed_after, new_scores
from support.tiny_models import tiny_bert, tiny_gpt2
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from nativelang import Identifier
from nativelang.core.documents import column, from_rows
from nativelang.core.errors import InputError
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import fit
from nativelang.methods.pieces import pool
from nativelang.methods.registry import method_options
from nativelang.trainers import pretrained
from nativelang.trainers.pretrained import load_headless_lm, load_tokenizer, output_weights, save_checkpoint
from nativelang.trainers.train_lm import MultiLM

TEXTS = column(few_learners(seed=1), "text")
PUBLISHED = {"lora_rank": 0, "shared_epochs": 0, "vocabulary": "none", "offsets": False, "dropout": True}
FORMS = {
    "causal adapters": ("gpt2", {"top_layers": 1}),
    "causal whole": ("gpt2", PUBLISHED),
    "masked adapters": ("bert", {"vocabulary": 50}),
    "masked whole": ("bert", PUBLISHED),
}


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    """Training collects garbage after each L1, which the libraries' many objects would make slow."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(scope="module")
def forms(gpt2, bert, tmp_path_factory):
    """Each form, briefly trained, and the folder that it saved."""
    made = {}
    for name, (kind, options) in FORMS.items():
        method = fitted("multi-lm", {"gpt2": gpt2, "bert": bert}[kind], epochs=1, batch_size=4, **options)
        made[name] = method, tmp_path_factory.mktemp("saved")
        method.save(made[name][1])
    return made


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_model_scores_each_text_the_same_alone_as_the_fitted_one_does_in_a_batch(forms, form):
    method, folder = forms[form]
    loaded = MultiLM(LABELS, replace(method.options, model="no longer there"))
    loaded.load(folder)
    texts = [TEXTS[0], "", TEXTS[-1]]
    together = pool(method.score(texts), "loss")
    alone = np.concatenate([pool(loaded.score([text]), "loss") for text in texts])
    np.testing.assert_allclose(alone, together, atol=1e-5)
    assert len(set(together[0])) == len(LABELS)
    assert loaded.score([]).scores.shape == (0, len(LABELS))
    assert {path.suffix for path in folder.rglob("*") if path.is_file()} == {".json", ".safetensors"}
    assert not any(str(folder.parents[1]) in path.read_text() for path in folder.rglob("*.json"))


@pytest.mark.parametrize("form", ["causal adapters", "masked whole"])
def test_token_losses_cover_a_long_text_once_and_average_to_its_score(forms, form):
    method, long = forms[form][0], " ".join(TEXTS[:6]) + " Ça va?"
    (spans, losses), (_, empty), (short, _) = map(method.token_losses, [long, "", "I think"])
    assert "".join(long[start:end] for start, end in dict.fromkeys(map(tuple, spans))).replace(
        " ", ""
    ) == long.replace(" ", "")
    assert empty.shape == (0, len(LABELS)) and short[-1, 1] == len("I think")
    pieces = method.score([long])
    assert len(pieces.tokens) > 3 and pieces.tokens.sum() == len(losses)
    np.testing.assert_allclose(losses.mean(axis=0), pool(pieces, "loss")[0], atol=1e-5)


def test_the_published_causal_score_is_the_plain_models_own_mean_loss(forms):
    method, folder = forms["causal whole"]
    tokenizer = AutoTokenizer.from_pretrained(folder / "l1_01")
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer("I think, that it is good")["input_ids"]]])
    plain = AutoModelForCausalLM.from_pretrained(folder / "l1_01")(input_ids=ids, labels=ids).loss.item()
    assert method.score(["I think, that it is good"]).scores[0, 1] == pytest.approx(plain, abs=1e-4)


def test_every_l1s_masked_model_fills_in_the_same_fixed_masks(forms):
    method, folder = forms["masked whole"]
    text = "i think that the museum is very good"
    tokenizer = AutoTokenizer.from_pretrained(folder / "l1_00")
    ids = torch.tensor([tokenizer(text)["input_ids"]])
    hidden = torch.tensor([2, 6])  # the writer's second token, and the fourth after it
    masked = ids.index_fill(1, hidden, tokenizer.mask_token_id)
    for number in (0, 2):
        logits = AutoModelForMaskedLM.from_pretrained(folder / f"l1_0{number}")(masked).logits.detach()
        plain = torch.nn.functional.cross_entropy(logits[0, hidden], ids[0, hidden], reduction="none")
        np.testing.assert_allclose(method.token_losses(text)[1][[1, 5], number], plain, atol=1e-4)


def test_adapters_load_in_plain_peft_and_tokens_outside_the_vocabulary_favour_no_l1(forms):
    method, folder = forms["causal adapters"]
    model = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(folder / "base"), folder / "l1_02")
    assert json.loads((folder / "l1_02/adapter_config.json").read_text())["fan_in_fan_out"]
    task = method.task
    ids = torch.tensor(task.splitter.split(["I think ~ that"]).input_ids)
    known = torch.isin(ids[0, 1:], task.vocabulary)
    logits = model(ids).logits[0, :-1][known][:, task.vocabulary].detach()
    answers = torch.searchsorted(task.vocabulary, ids[0, 1:][known])
    losses = method.token_losses("I think ~ that")[1]
    plain = torch.nn.functional.cross_entropy(logits, answers, reduction="none")
    np.testing.assert_allclose(losses[known.numpy(), 2], plain, atol=1e-4)
    assert not known.all() and not losses[~known.numpy()].any()


def test_the_layers_below_the_adapters_run_once_for_all_l1s(forms):
    method, calls = forms["causal adapters"][0], []
    hooks = [
        layer.mlp.register_forward_hook(lambda *_, number=number: calls.append(number))
        for number, layer in enumerate(method.model.transformer.h)
    ]
    method.score(TEXTS[:2])
    for hook in hooks:
        hook.remove()
    assert calls == [0] + [1] * len(LABELS)


def test_whole_models_are_in_memory_one_at_a_time(gpt2, monkeypatch):
    loaded, alive = [], []

    def counting(checkpoint):
        alive.append(sum(weight() is not None for weight in loaded))
        model = load_headless_lm(checkpoint)
        loaded.append(weakref.ref(model.get_input_embeddings().weight))
        return model

    monkeypatch.setattr(pretrained, "load_headless_lm", counting)
    fitted("multi-lm", gpt2, epochs=0.1, **PUBLISHED).score(TEXTS[:1])
    assert alive == [0] * (1 + 2 * len(LABELS))


def test_half_precision_keeps_its_accuracy_when_the_logits_lie_far_from_zero(gpt2):
    model = load_headless_lm(gpt2).requires_grad_(False)
    states = torch.ones(1, model.config.n_embd)
    exact = (states @ model.lm_head.weight.T).log_softmax(dim=1)
    model.lm_head.weight -= 4  # every logit falls by 128, as real GPT-2's nearly do
    halved = (states.bfloat16() @ output_weights(model)[0].bfloat16().T).float().log_softmax(dim=1)
    np.testing.assert_allclose(halved, exact, atol=0.02)


@pytest.mark.parametrize("options", [{"top_layers": 1}, {"lora_rank": 0}], ids=["adapters", "whole"])
def test_a_killed_run_resumes_within_an_l1_and_ends_as_a_whole_one_would(gpt2, tmp_path, caplog, options):
    def run(folder, resume=False):
        flags = {"max_steps": 2, "save_steps": 1}
        context = {"work_dir": tmp_path / folder, "resume": resume, "training_arguments": flags}
        return new_scores(fitted("multi-lm", gpt2, context=context, **options))

    with killed_after(5), pytest.raises(KeyboardInterrupt):
        run("killed")
    with killed_after(3), caplog.at_level("INFO", "nativelang"):
        resumed = run("killed", resume=True)
    assert "1 of 3 L1s done" in caplog.text
    np.testing.assert_allclose(resumed, run("whole"), atol=1e-6)
    assert not list(tmp_path.rglob("checkpoint-*"))


def _favouring(sizes, seed):
    """Everyone uses the same 40 words, and each L1 uses three of them more than the others do."""
    random, words = np.random.default_rng(seed), [first + last for first in "bcdfghjk" for last in "aeiou"]
    rows = []
    for number, (label, size) in enumerate(zip(LABELS, sizes, strict=True)):
        choices = words + 4 * words[3 * number : 3 * number + 3]
        for author in (f"{label} {writer}" for writer in range(size)):
            text = " ".join(random.choice(choices, 60))
            rows.append({"id": author, "author": author, "label": label, "text": text, "corpus": "synthetic"})
    return from_rows(rows)


@pytest.mark.parametrize("build", [tiny_gpt2, tiny_bert])
def test_small_l1s_are_recalled_beside_one_ten_times_their_size(build, tmp_path):
    train, test = _favouring([5, 50, 5], seed=0), _favouring([15, 15, 15], seed=1)
    checkpoint = build(tmp_path, column(train, "text"), layers=1)
    options = {
        "model": checkpoint,
        "learning_rate": 0.005,
        "max_tokens": 32,
        "batch_size": 4,
        "mask_every": 2,
    }
    identifier = fit(train, Plan("multi-lm", options))
    scores = identifier.calibration.corrected(
        identifier.method.pooled(identifier.method.score(column(test, "text")))
    )
    truth = identifier.method.label_numbers(test)
    french, german, spanish = (
        np.mean(scores[truth == number].argmax(axis=1) == number) for number in range(3)
    )
    assert min(french, spanish) >= 0.8
    assert german >= 0.7


@pytest.mark.parametrize("balance", [True, False])
def test_balance_evens_out_the_sum_of_the_rates_over_each_l1s_updates(gpt2, tmp_path, balance):
    flags = {"logging_steps": 1, "lr_scheduler_type": "constant"}
    context = {"work_dir": tmp_path, "training_arguments": flags}
    fitted("multi-lm", gpt2, context=context, balance=balance, shared_epochs=0, epochs=1)
    logs = [json.loads(path.read_text())["log_history"] for path in tmp_path.rglob("trainer_state.json")]
    travelled = [sum(entry.get("learning_rate", 0) for entry in log) for log in logs]
    assert len(travelled) == 3
    assert (max(travelled) == pytest.approx(min(travelled))) == balance


def test_the_published_rule_works_through_the_commands_with_any_label(cli, gpt2, tmp_path):
    names = {"French": "St. Lucian/Creole", "German": "to", "Spanish": "Spanish"}
    data = write_csv(tmp_path / "data.csv", [row | {"label": names[row["label"]]} for row in few_learners()])
    checkpoint, out = shutil.copytree(gpt2, tmp_path / "checkpoint"), tmp_path / "model"
    flags = ["--model", checkpoint, "--set", "epochs=1", "--set", "offsets=false"]
    assert cli("train", data, "--method", "multi-lm", *flags, "--out", out).code == 0
    shutil.rmtree(checkpoint)
    shutil.rmtree(tmp_path / "model.work")
    assert cli("evaluate", out, data, "--out", tmp_path / "results").code == 0
    identifier = Identifier.from_pretrained(out)
    lowest = pool(identifier.method.score(TEXTS), "loss").argmin(axis=1)
    tops = [
        max(each.probabilities, key=each.probabilities.get) for each in identifier.predict(TEXTS, min_words=1)
    ]
    assert tops == [identifier.labels[number] for number in lowest]


def test_mistakes_are_named_before_any_training(gpt2):
    with pytest.raises(InputError, match="top_layers needs adapters"):
        method_options("multi-lm", {"top_layers": 1, "lora_rank": 0})
    rows = [row | {"text": ""} if row["label"] == "French" else row for row in few_learners()]
    with pytest.raises(InputError, match="French are all empty"):
        MultiLM(LABELS, method_options("multi-lm", {"model": gpt2})).fit(from_rows(rows), None, None)


def test_a_model_that_bends_its_logits_is_refused_instead_of_scored_wrongly(tmp_path):
    from transformers import Gemma2Config, Gemma2ForCausalLM

    sizes = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "vocab_size": 16,
        "head_dim": 4,
    }
    config = Gemma2Config(**sizes, final_logit_softcapping=0.1, initializer_range=0.5)
    Gemma2ForCausalLM(config).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="plain linear output layer"):
        load_headless_lm(tmp_path)


@pytest.mark.parametrize(
    ("kind", "auto_class", "words_from"),
    [("llama", AutoModelForCausalLM, "gpt2"), ("roberta", AutoModelForMaskedLM, "bert")],
)
def test_sharing_layers_changes_no_score_in_other_architectures(
    request, kind, auto_class, words_from, tmp_path
):
    tokenizer = load_tokenizer(request.getfixturevalue(words_from))
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **sizes
    )
    save_checkpoint(auto_class.from_config(config), tokenizer, tmp_path)
    method = fitted("multi-lm", str(tmp_path), top_layers=1, shared_epochs=0, epochs=1)
    shared = new_scores(method)
    assert len(method.shared_layers) == 1 and shared.std(axis=1).min() > 0
    method.shared_layers = []
    np.testing.assert_allclose(new_scores(method), shared, atol=1e-6)


def test_a_model_that_sees_the_token_it_must_predict_is_refused(tmp_path):
    config = AutoConfig.for_model("xlnet", vocab_size=16, d_model=8, n_layer=1, n_head=2, d_inner=8)
    config.initializer_range = 0.5
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="neither a causal nor a masked"):
        load_headless_lm(tmp_path)


def test_dropout_is_off_in_a_model_that_keeps_it_as_a_plain_rate(gpt2, tmp_path):
    def scores(rate):
        tokenizer, folder = load_tokenizer(gpt2), tmp_path / str(rate)
        sizes = {"hidden_size": 16, "ffn_dim": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        config = AutoConfig.for_model("opt", vocab_size=len(tokenizer), dropout=rate, **sizes)
        torch.manual_seed(0)
        save_checkpoint(AutoModelForCausalLM.from_config(config), tokenizer, folder)
        return new_scores(fitted("multi-lm", str(folder), shared_epochs=0))

    np.testing.assert_allclose(scores(0.5), scores(0.0), atol=1e-6)
