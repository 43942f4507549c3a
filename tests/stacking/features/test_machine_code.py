import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse import random_array

from nativelang import Identifier
from nativelang.stacking.features import compiled, machine_code
from nativelang.stacking.features.compiled import sparse_kernel
from nativelang.stacking.features.hashing import Block
from nativelang.stacking.features.vocabulary import Features, Vocabulary, fit_vocabulary
from nativelang.stacking.linear.model import LinearModel
from nativelang.stacking.linear.ngram import FEATURES


def test_the_sparse_kernel_is_the_matrix_product():
    left, right = (random_array((n, 300), density=0.04, rng=n, dtype=np.float32) for n in (37, 100))
    assert np.allclose(sparse_kernel(left, right), (left @ right.T).toarray())


def test_a_later_process_scores_the_same_without_numba(ngram_model):
    text = "I am agree with this opinion."
    expected = Identifier.from_pretrained(ngram_model).method.model.compiled_products([text]).tolist()
    code = (
        "import sys; sys.modules['numba'] = None; from nativelang import Identifier; "
        "print(Identifier.from_pretrained(sys.argv[1]).method.model.compiled_products(sys.argv[2:]).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, ngram_model, text], text=True)
    assert printed.strip() == str(expected)


def test_threads_share_a_model(ngram_model, new_learners):
    score = Identifier.from_pretrained(ngram_model).method.model.compiled_products
    batches = [new_learners["text"][start:] for start in range(16)]
    with ThreadPoolExecutor(8) as pool:
        assert all(map(np.array_equal, list(pool.map(score, batches)), map(score, batches)))


@pytest.mark.parametrize("writable", [True, False])
def test_code_is_kept_and_is_built_again_if_damaged(writable, tmp_path, monkeypatch):
    package = tmp_path / "package"
    if writable:
        package.mkdir()
    monkeypatch.setattr(machine_code, "_KERNELS", package / "kernels.py")
    monkeypatch.setattr(sys, "pycache_prefix", None)
    monkeypatch.setenv("NATIVELANG_CACHE", str(tmp_path / "cache"))
    assert machine_code._kept("a.o", lambda: b"first") == b"first"
    assert machine_code._kept("a.o", lambda: b"second") == b"first"
    (stored,) = (package if writable else tmp_path / "cache").rglob("a.o")
    stored.write_bytes(stored.read_bytes()[:-1])
    assert machine_code._kept("a.o", lambda: b"third") == b"third"


def test_no_kernel_writes_outside_its_arrays_even_for_a_damaged_model(monkeypatch):
    def fenced(value, fences):
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(fenced(part, fences) for part in value)
        if not isinstance(value, np.ndarray) or not value.flags.writeable:
            return value
        memory = np.pad(value.ravel(), 64, constant_values=7)
        fences.append((value, memory))
        return memory[64:-64]

    def checked(name, *arguments):
        result = machine_code.run(name, *fenced(arguments, fences := []))
        for array, memory in fences:
            assert (memory[:64] == 7).all() and (memory[-64:] == 7).all()
            array.flat = memory[64:-64]
        return result

    monkeypatch.setattr(compiled, "run", checked)
    texts = ["", "a", "!?" * 300, "Dear Sir , 12 of 漢字 " * 20]
    whole = fit_vocabulary(FEATURES, texts, np.arange(4), 1, None)[0]
    odd_blocks = Features((Block("char", 9, 2), Block("word", 0, 0), Block("pair", -3, 1)))
    for features, keys in ((FEATURES, whole.keys), (FEATURES, whole.keys * 3), (odd_blocks, whole.keys)):
        model = LinearModel(Vocabulary(features, keys, whole.idf), np.ones((len(keys), 3), "f4"), np.zeros(3))
        assert np.isfinite(model.compiled_products(texts)).all()
    assert whole.matrix(texts).shape == (4, len(whole.keys))
