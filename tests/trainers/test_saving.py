"""A method that is kept in memory, and saved later or more than once."""

import gc
import json
import shutil
import tempfile

import numpy as np
import pytest
from support.neural import LABELS, few_learners, fitted, new_scores
from transformers import AutoModel

from nativelang.core.errors import InputError
from nativelang.methods.registry import method_class, method_options
from nativelang.trainers.pretrained import load_model

FORMS = {
    "classifier": ("classifier", "bert", {"epochs": 0.5, "lora_rank": 2}),
    "adversarial": ("adversarial", "bert", {"epochs": 0.5}),
    "adapters": ("multi-lm", "gpt2", {"epochs": 0.5, "shared_epochs": 0}),
    "whole models": ("multi-lm", "gpt2", {"epochs": 0.5, "shared_epochs": 0, "lora_rank": 0}),
    "probe": ("probe", "gpt2", {}),
}


def saved(method, folder):
    folder.mkdir()
    method.save(folder)
    return folder


def loaded(like, folder):
    method = type(like)(LABELS, like.options)
    method.load(folder)
    return method


@pytest.mark.parametrize("form", FORMS)
def test_a_method_can_be_saved_again_and_again_and_leaves_nothing_behind(
    form, request, tmp_path, monkeypatch
):
    name, kind, options = FORMS[form]
    checkpoint = shutil.copytree(request.getfixturevalue(kind), tmp_path / "checkpoint")
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    monkeypatch.chdir(elsewhere)
    monkeypatch.setattr(tempfile, "tempdir", str(elsewhere))
    monkeypatch.setenv("NATIVELANG_CACHE", str(elsewhere / "cache"))

    method = method_class(name)(LABELS, method_options(name, {"model": str(checkpoint), **options}))
    method.fit(few_learners(), None, few_learners(3))
    scores = new_scores(method)
    shutil.rmtree(checkpoint)

    shutil.rmtree(saved(method, tmp_path / "first"))
    np.testing.assert_array_equal(new_scores(method), scores)
    again = loaded(method, saved(method, tmp_path / "second"))
    third = saved(again, tmp_path / "third")
    np.testing.assert_allclose(new_scores(again), scores, atol=1e-5)
    shutil.rmtree(tmp_path / "second")
    np.testing.assert_allclose(new_scores(loaded(method, third)), scores, atol=1e-5)

    del method, again
    gc.collect()
    # torch makes an empty folder for its compiler, once.
    assert not [path for path in elsewhere.rglob("*") if not path.name.startswith("torchinductor")]


def test_multi_lm_says_so_if_the_folder_with_its_models_is_gone(gpt2, tmp_path):
    method = fitted("multi-lm", gpt2, context={"work_dir": tmp_path / "work"}, epochs=0.1, shared_epochs=0)
    shutil.rmtree(tmp_path / "work")
    with pytest.raises(InputError, match="which is gone"):
        method.save(tmp_path)


def test_a_model_in_int8_refuses_to_be_saved(bert, tmp_path):
    method = fitted("classifier", bert, epochs=0.1)
    method.use_int8()
    with pytest.raises(InputError, match="int8 cannot be saved"):
        method.save(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_cannot_have_an_attention_kernel_fetched_from_the_hub(bert, tmp_path, monkeypatch):
    fetched = []
    monkeypatch.setattr(
        "transformers.modeling_utils.lazy_import_flash_attention", lambda name, **_: fetched.append(name)
    )
    config = shutil.copytree(bert, tmp_path / "bert") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"attn_implementation": "owner/kernel"}))
    load_model(AutoModel, config.parent)
    assert not fetched
