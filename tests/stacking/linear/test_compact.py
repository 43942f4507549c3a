import numpy as np
import pytest

from nativelang import Identifier, InputError
from nativelang.core.documents import column
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import fit, train
from nativelang.methods.attribution import Tokens
from nativelang.stacking.features.hashing import Block
from nativelang.stacking.features.vocabulary import Features, Vocabulary
from nativelang.stacking.linear.model import pack, short_keys, unpack

METHODS = [
    ("ngram", {}),
    ("ngram", {"solver": "streamed", "passes": 4}),
    ("naive-bayes", {}),
    ("ridge", {}),
    ("svm", {"features": "char3-5"}),
    ("mlp", {"hidden": 12, "epochs": 5}),
]


@pytest.mark.parametrize(("method", "options"), METHODS)
def test_a_compact_model_fits_its_size_and_answers_the_same_by_every_path(
    method, options, learners, new_learners, tmp_path
):
    texts = column(new_learners, "text")
    trained = train(learners, Plan(method, options | {"max_megabytes": 0.02}), tmp_path / "model")
    assert (tmp_path / "model/model.safetensors").stat().st_size <= 20_000
    loaded = Identifier.from_pretrained(tmp_path / "model")
    assert loaded.predict(texts) == trained.predict(texts)
    model = loaded.method.model
    assert np.array_equal(model.weights, trained.method.model.weights)
    np.testing.assert_allclose(model.numba_products(texts), model.numpy_products(texts), atol=1e-9)
    assert loaded.predict(texts[:1], explain=True)[0].explanation
    loaded.save_pretrained(tmp_path / "again")
    first, second = ((tmp_path / name / "model.safetensors").read_bytes() for name in ("model", "again"))
    assert first == second


def test_with_room_for_every_n_gram_only_rounding_differs(learners, new_learners):
    texts = column(new_learners, "text")
    full, compact = (fit(learners, Plan(options={"max_megabytes": size})).method for size in (None, 8))
    scores = compact.score(texts).scores
    np.testing.assert_allclose(scores, full.score(texts).scores, atol=0.005)
    parts = compact.contributions(Tokens(texts[0])).values
    np.testing.assert_allclose(parts.sum(axis=0) + compact.model.bias, scores[0], atol=1e-5)


def test_weights_of_every_magnitude_keep_their_proportions():
    features = short_keys(Features((Block("word", 1, 1), Block("char", 2, 2), Block("shape", 3, 3))))
    keys = np.array([0, 2**32 - 1, 2 << 60, (2 << 60) + 7], dtype=np.uint64)  # the middle block is empty
    weights = np.array([[0, 0], [1e-3, -4e-4], [-900, 20], [1e-12, 0]], dtype=np.float32)
    vocabulary, rounded = unpack(features, pack(Vocabulary(features, keys, np.ones(4, np.float32)), weights))
    assert np.array_equal(vocabulary.keys, keys)
    assert (np.abs(rounded - weights) <= np.abs(weights).max(axis=1)[:, None] / 250 + 1e-7).all()


def test_a_size_that_holds_no_n_gram_is_refused(learners):
    with pytest.raises(InputError, match="Raise max_megabytes"):
        fit(learners, Plan("mlp", {"hidden": 2000, "max_megabytes": 0.01}))
