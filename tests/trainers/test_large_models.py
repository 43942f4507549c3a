"""The paths that fit billions of parameters on one card, on tiny models of the same kinds."""

from unittest import mock

import numpy as np
import pytest
import torch
from support.neural import LABELS, few_learners, fitted, new_scores
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, TrainingArguments, pipeline

from nativelang.core.errors import InputError
from nativelang.methods.contract import Context
from nativelang.methods.registry import method_class, method_options
from nativelang.trainers.arguments import training_arguments
from nativelang.trainers.pretrained import save_checkpoint
from nativelang.trainers.train_cls import ClassifierTrainer

HALF = {"precision": "bf16", "scoring_precision": "bf16"}


@pytest.fixture(scope="module", params=["llama", "qwen3", "gemma2"])
def checkpoint(request, gpt2, tmp_path_factory):
    """Saved in bf16, as the real ones are."""
    tokenizer, folder = AutoTokenizer.from_pretrained(gpt2), tmp_path_factory.mktemp(request.param)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "head_dim": 32, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
    config = AutoConfig.for_model(request.param, vocab_size=len(tokenizer), **sizes, **heads)
    torch.manual_seed(0)
    save_checkpoint(AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16), tokenizer, folder)
    return str(folder)


@pytest.fixture
def half_is_fast():
    with mock.patch("nativelang.trainers.hardware._cpu_is_fast_at", lambda asked: asked == "bf16") as patch:
        yield patch


def reloaded(method, folder, **options):
    method.save(folder)
    name = type(method).__name__.lower()
    again = type(method)(LABELS, method_options(name, vars(method.options) | options))
    again.load(folder)
    return again


@pytest.mark.parametrize("four_bit", [False, True])
def test_adapters_train_in_float32_on_small_frozen_weights_and_end_as_a_stock_model(
    checkpoint, four_bit, half_is_fast, monkeypatch, tmp_path
):
    seen, run = {}, ClassifierTrainer.run

    def watched(trainer):
        weights = dict(trainer.model.named_parameters())
        seen["trained"] = {weight.dtype for weight in weights.values() if weight.requires_grad}
        seen["frozen"] = {weight.dtype for name, weight in weights.items() if "base_layer" in name}
        model = run(trainer)
        seen["recomputed"] = model.is_gradient_checkpointing
        return model

    monkeypatch.setattr(ClassifierTrainer, "run", watched)
    monkeypatch.setattr("nativelang.trainers.base_trainer._LARGE_MODEL", 1000)
    method = fitted("classifier", checkpoint, lora_rank=2, four_bit=four_bit, epochs=0.3, **HALF)
    frozen = torch.uint8 if four_bit else torch.bfloat16
    assert seen == {"trained": {torch.float32}, "frozen": {frozen}, "recomputed": True}

    start = AutoModelForCausalLM.from_pretrained(checkpoint).model.layers[0].mlp.up_proj.weight
    change = (method.model.model.layers[0].mlp.up_proj.weight - start).abs().max()
    assert 0 < change < 0.02
    again = reloaded(method, tmp_path)
    assert again.model.dtype == torch.bfloat16
    np.testing.assert_allclose(new_scores(again), new_scores(method), atol=0.02)
    assert pipeline("text-classification", str(tmp_path))("Is it good ?")[0]["label"] in LABELS


def test_a_probe_trained_in_half_precision_opens_in_float32(checkpoint, half_is_fast, tmp_path):
    options = method_options("probe", {"model": checkpoint, "scoring_precision": "bf16", "directions": 8})
    method = method_class("probe")(LABELS, options)
    method.fit(few_learners(), None, None)
    again = reloaded(method, tmp_path, scoring_precision="float32")
    assert (method.extractor.model.dtype, again.extractor.model.dtype) == (torch.bfloat16, torch.float32)
    assert len(again.extractor.model.layers) == 1
    np.testing.assert_allclose(new_scores(again), new_scores(method), atol=0.05)


def test_four_bits_need_adapters():
    with pytest.raises(InputError, match="lora_rank"):
        method_options("classifier", {"four_bit": True})


def test_one_process_never_spreads_a_batch_over_several_gpus(tmp_path):
    options = method_options("classifier", {"batch_size": 16})
    with mock.patch.object(TrainingArguments, "n_gpu", 4):
        arguments = training_arguments(options, Context(), tmp_path, 32, None)
        assert (arguments.n_gpu, arguments.train_batch_size) == (1, 16)
