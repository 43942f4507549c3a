from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForMaskedLM

from nativelang.core.errors import InputError
from nativelang.methods.contract import Context
from nativelang.trainers.arguments import split_batch, training_arguments
from nativelang.trainers.base_trainer import lengths_are_mixed, order_by_length
from nativelang.trainers.callbacks import epochs_without_gain
from nativelang.trainers.hardware import check_connected, choose_precision
from nativelang.trainers.options import NeuralOptions
from nativelang.trainers.pretrained import load_model, load_tokenizer
from nativelang.trainers.tokenization import batches_by_length


def arguments(options=None, **flags):
    options, context = options or NeuralOptions(), Context(training_arguments=flags)
    return training_arguments(options, context, Path("unused"), width=768, best_metric="loss")


@given(st.integers(1, 64), st.integers(1, 8), st.integers(1, 32))
def test_the_global_batch_is_kept_on_any_number_of_devices(share, devices, limit):
    per_device, steps = split_batch(share * devices, devices, limit)
    assert per_device * steps == share
    assert per_device <= limit


@given(st.lists(st.integers(0, 80), max_size=50), st.integers(1, 200))
def test_scoring_batches_hold_every_row_once_within_the_budget(lengths, budget):
    batches = batches_by_length(lengths, budget)
    assert sorted(row for batch in batches for row in batch) == list(range(len(lengths)))
    assert all(
        len(batch) == 1 or len(batch) * max(lengths[row] for row in batch) <= budget for batch in batches
    )


def test_training_batches_of_mixed_lengths_hold_little_padding_and_change_each_epoch():
    lengths = np.random.default_rng(0).integers(1, 129, 1600)
    first, second = (order_by_length(lengths, 16, (0, epoch)).reshape(-1, 16) for epoch in (0, 1))
    assert sorted(first.ravel()) == list(range(1600))
    assert 16 * lengths[first].max(axis=1).sum() < 1.05 * lengths.sum()
    assert not {*map(frozenset, first)} & {*map(frozenset, second)}
    assert lengths_are_mixed(lengths)
    assert not lengths_are_mixed(lengths // 5 + 100)


def test_a_gpu_gets_bf16_if_it_has_it_and_otherwise_fp16(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    for supported, expected in ((True, "bf16"), (False, "fp16")):
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda supported=supported, **_: supported)
        assert choose_precision(NeuralOptions().precision, on_cpu=False) == expected


def test_the_precision_option_reaches_the_trainer_unless_a_flag_sets_it():
    assert not arguments().bf16
    assert arguments(NeuralOptions(precision="bf16")).bf16
    assert not arguments(NeuralOptions(precision="bf16"), bf16=False).bf16


def test_the_defaults_are_the_published_ones_for_bert_base():
    made = arguments()
    assert (made.learning_rate, made.num_train_epochs, made.warmup_steps) == (3e-5, 5, 0.1)
    assert NeuralOptions().rate_for(1024) == pytest.approx(2e-5, rel=0.05)


def test_flags_win_and_accumulation_keeps_the_global_batch():
    made = arguments(gradient_accumulation_steps=4, weight_decay=0.5, save_steps=7, use_cpu=True)
    assert (made.per_device_train_batch_size, made.weight_decay) == (4, 0.5)
    assert (made.eval_strategy, made.eval_steps, made.load_best_model_at_end) == ("steps", 7, True)


def test_a_cpu_computes_in_float32_whatever_the_checkpoint_holds(bert, tmp_path):
    load_model(AutoModelForMaskedLM, bert).to(torch.bfloat16).save_pretrained(tmp_path)
    assert load_model(AutoModelForMaskedLM, tmp_path).dtype == torch.float32
    assert choose_precision("auto", on_cpu=True) == "float32"
    with pytest.raises(InputError, match="needs a GPU"):
        choose_precision("fp16", on_cpu=True)


def test_a_tokenizer_gets_a_length_limit_and_a_pad_token(bert, gpt2):
    assert load_tokenizer(bert).model_max_length == 64
    assert load_tokenizer(gpt2).pad_token == "<|endoftext|>"


def test_unconnected_processes_are_refused(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(InputError, match="2 processes were launched, but 1 joined"):
        check_connected(1)


def test_a_falling_loss_counts_as_gain_while_the_metric_is_flat():
    history = [{"epoch": n, "eval_f1": 0.1, "eval_loss": loss} for n, loss in enumerate([3, 2, 1, 2])]
    assert epochs_without_gain(history, "eval_f1", higher_is_better=True) == 1
