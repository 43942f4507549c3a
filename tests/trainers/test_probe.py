import os
import shutil
from unittest import mock

import numpy as np
import pytest
import torch
from support.neural import LABELS, few_learners, new_scores
from support.tiny_models import tiny_gpt2

from nativelang import Identifier
from nativelang.core.documents import column
from nativelang.core.errors import InputError
from nativelang.methods.contract import Context
from nativelang.methods.registry import method_options
from nativelang.trainers.probe import Probe
from nativelang.trainers.probe_cache import TensorCache
from nativelang.trainers.probe_features import Covariance, Surprises, root_of_products

TEXTS = column(few_learners(seed=1), "text")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NATIVELANG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "probe"


def trained(checkpoint, documents=None, work_dir=None, **options):
    options = method_options("probe", {"model": str(checkpoint), **options})
    method = Probe(LABELS, options, Context(work_dir=work_dir))
    method.fit(documents or few_learners(), None, None)
    return method


def counting_passes(reader=Covariance):
    return mock.patch.object(reader, "forward", autospec=True, side_effect=reader.forward)


both_kinds = pytest.mark.parametrize("reads", ["covariance", "surprises"])


@pytest.mark.parametrize("kind", ["gpt2", "bert"])
def test_probe_learns_and_its_folder_stands_alone(
    cli, request, kind, learners_csv, new_learners, cache, tmp_path
):
    checkpoint, out = (
        shutil.copytree(request.getfixturevalue(kind), tmp_path / "checkpoint"),
        tmp_path / "model",
    )
    assert cli("train", learners_csv, "--method", "probe", "--model", checkpoint, "--out", out).code == 0
    shutil.rmtree(checkpoint)
    shutil.rmtree(cache)
    predictions = Identifier.from_pretrained(out).predict(column(new_learners, "text"))
    tops = [max(each.probabilities, key=each.probabilities.get) for each in predictions]
    assert np.mean(np.array(tops) == column(new_learners, "label")) > 0.45  # chance is 0.2
    assert not cache.exists(), "a loaded model must keep nothing of the texts that it is shown"


@both_kinds
def test_a_text_scores_the_same_alone_in_a_batch_and_reloaded_and_is_read_whole(gpt2, reads, tmp_path):
    method, texts = trained(gpt2, cache_gb=0, reads=reads), [TEXTS[0], "", " ".join(TEXTS)]
    method.save(tmp_path)
    loaded = Probe(LABELS, method.options)
    loaded.load(tmp_path)
    together = method.score(texts)
    np.testing.assert_allclose([loaded.score([text]).scores[0] for text in texts], together.scores, atol=1e-3)
    assert together.tokens.tolist() == [len(spans) for spans in method.extractor.splitter.spans(texts)]
    assert together.tokens[2] > 3 * method.extractor.splitter.size
    assert method.score([]).scores.shape == (0, len(LABELS))


@both_kinds
def test_held_out_scores_are_those_of_a_refit_without_the_whole_author(gpt2, reads):
    documents = few_learners()
    method = trained(gpt2, penalty=0.3, reads=reads)
    own = np.array(column(documents, "author")) == documents[0]["author"]
    opening = " ".join(documents[1]["text"].split()[:6])
    texts = [documents[0]["text"], opening, TEXTS[0]]
    with counting_passes(type(method.extractor)) as passes:
        found = method.score_held_out(texts[:2], np.array([0, 1])).scores
    assert own.sum() == 2 and not passes.called
    found = np.concatenate([found, method.score_held_out(texts[2:], np.array([0])).scores])
    kind, statistics = type(method.extractor), method.extractor.statistics
    with mock.patch.object(kind, "estimate", lambda self, _: setattr(self, "statistics", statistics)):
        without = trained(gpt2, documents.select(np.flatnonzero(~own)), penalty=0.3, reads=reads)
    np.testing.assert_allclose(found, without.score(texts).scores, atol=3e-3)


def test_the_solver_for_large_data_finds_the_same_model(gpt2, monkeypatch):
    exact = new_scores(trained(gpt2, penalty=0.5))
    monkeypatch.setattr("nativelang.trainers.probe.MAX_EXACT_ROWS", 5)
    method = trained(gpt2, penalty=0.5)
    assert method.held_out_plan(few_learners()) == "validation"
    np.testing.assert_allclose(new_scores(method), exact, atol=5e-3)


def test_the_cache_goes_by_content_and_changes_no_score(gpt2, cache, tmp_path):
    def scores(checkpoint, **options):
        return trained(checkpoint, work_dir=tmp_path / "work", **options).weights

    first = scores(gpt2)
    moved = shutil.copytree(gpt2, tmp_path / "moved")
    with counting_passes() as passes:
        np.testing.assert_array_equal(scores(moved), first)
        assert not passes.called
        next(cache.iterdir()).write_bytes(b"cut short")
        np.testing.assert_allclose(scores(moved), first, atol=1e-3)
        assert passes.call_count == 1
    # Other weights under the same name, with the same tokenizer.
    tiny_gpt2(moved, column(few_learners(), "text"), width=16)
    np.testing.assert_allclose(scores(moved), scores(moved, cache_gb=0), atol=1e-3)


@pytest.mark.parametrize("saves", [False, True])
def test_a_training_text_is_read_once_and_a_new_one_is_not_kept(saves, gpt2, tmp_path):
    method = trained(gpt2, work_dir=tmp_path / "work" if saves else None)
    with counting_passes() as passes:
        method.score(column(few_learners(), "text"))
        assert not passes.called
        method.score(TEXTS[:1])
        method.score(TEXTS[:1])
        assert passes.call_count == 2


def test_a_full_cache_drops_what_earlier_runs_used_longest_ago_and_keeps_this_runs(tmp_path, caplog):
    entry = {"states": torch.zeros(1000)}
    earlier = TensorCache(tmp_path, limit=13_000)
    for age, key in enumerate("abc"):
        earlier.put(key, entry)
        os.utime(tmp_path / f"{key}.safetensors", (age, age))
    cache = TensorCache(tmp_path, limit=13_000)
    assert cache.get("a")
    cache.put("d", entry)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "c", "d"]
    for key in "efg":
        cache.put(key, entry)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "d", "e"]
    assert caplog.text.count("Raise cache_gb") == 1
    TensorCache(tmp_path, limit=5000)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_hub_checkpoint_is_named_instead_of_copied_and_must_not_change(gpt2, tmp_path):
    with mock.patch("nativelang.trainers.pretrained.pinned_checkpoint", return_value=gpt2):
        method = trained("owner/name")
    method.save(tmp_path)
    assert not (tmp_path / "base").exists()
    tiny_gpt2(tmp_path / "base", column(few_learners(), "text"), positions=32)
    with pytest.raises(InputError, match="other weights"):
        Probe(LABELS, method.options).load(tmp_path)


@pytest.mark.parametrize("rows", [1, 5, 8, 30])
def test_the_root_times_itself_is_the_matrix_of_products(rows):
    states = torch.randn(rows, 8, generator=torch.Generator().manual_seed(rows))
    root = root_of_products(states)
    torch.testing.assert_close(root @ root, states.T @ states, atol=1e-3, rtol=1e-3)


def test_covariance_loads_only_the_lower_layers_and_reads_the_whole_models_middle(gpt2):
    lower, whole = (trained(gpt2, reads=reads).extractor for reads in ("covariance", "surprises"))
    assert isinstance(whole, Surprises) and len(lower.model.h) == 1
    torch.testing.assert_close(
        lower.activations(TEXTS[:1])[0]["middle"], whole.activations(TEXTS[:1])[0]["middle"]
    )
    with pytest.raises(InputError, match="has 2 layers"):
        trained(gpt2, layers=3)
