import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.sparse import random_array

from nativelang import Identifier
from nativelang.stacking.features.vocabulary import sparse_kernel

# Numba finds no place for its cache, as where both the package and the home folder are read-only.
DAMAGED_MODELS_AND_NO_CACHE = """
import numpy as np
from numba.core import caching
caching.CacheImpl._locator_classes = []

from nativelang.stacking.features.vocabulary import Features, Vocabulary, fit_vocabulary
from nativelang.stacking.features.hashing import Block
from nativelang.stacking.linear.model import LinearModel

usual = Features((Block("word", 1, 3), Block("char", 2, 5), Block("shape", 3, 7), Block("pair", 1, 4)))
odd = Features((Block("char", 9, 2), Block("word", 0, 0), Block("pair", -3, 1), Block("shape", -3, -1)))
texts = ["", "a", "!?" * 300, "Dear Sir , 12 of 漢字 \\U0010ffff " * 20]
whole, _ = fit_vocabulary(usual, texts, np.arange(4), 1, None)
for features, keys in ((usual, whole.keys), (usual, whole.keys * 3), (odd, whole.keys)):
    model = LinearModel(Vocabulary(features, keys, whole.idf), np.ones((len(keys), 3), "f4"), np.zeros(3))
    assert np.isfinite(model.numba_products(texts)).all()
"""


def test_the_sparse_kernel_is_the_matrix_product():
    left, right = (random_array((n, 300), density=0.04, rng=n, dtype=np.float32) for n in (37, 100))
    assert np.allclose(sparse_kernel(left, right), (left @ right.T).toarray())


def test_threads_share_a_model(ngram_model, new_learners):
    score = Identifier.from_pretrained(ngram_model).method.model.numba_products
    batches = [new_learners["text"][start:] for start in range(16)]
    with ThreadPoolExecutor(8) as pool:
        assert all(map(np.array_equal, list(pool.map(score, batches)), map(score, batches)))


def test_the_kernels_need_no_cache_and_stay_within_their_arrays_even_for_a_damaged_model():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0"}
    subprocess.run([sys.executable, "-c", DAMAGED_MODELS_AND_NO_CACHE], env=environment, check=True)
