import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from nativelang.stacking.features.hashing import Block, code_points, ngram_keys, ngram_spans, token_spans
from nativelang.stacking.features.vocabulary import Features, fit_vocabulary
from nativelang.stacking.linear.method import parse_features
from nativelang.stacking.linear.model import LinearModel
from nativelang.stacking.linear.ridge import NgramOptions

FEATURES = Features(parse_features(NgramOptions().features)[1], "log", 0.75)
any_text = st.text(st.characters() | st.sampled_from("aAbİß 1.,\n'é漢😀\ud800"), max_size=60)
EVERY_BLOCK = (
    *FEATURES.blocks,
    Block("word", 2, 2, cased=True),
    Block("char", 1, 9, cased=True),
    Block("pair", 2, 3),
)


def vocabulary_of(texts, features, groups=None, min_writers=1, limit=None):
    groups = np.arange(len(texts)) if groups is None else np.array(groups)
    return fit_vocabulary(features, texts, groups, min_writers, limit)[0]


def test_tokens_keep_short_words_and_punctuation():
    text = "I saw a café,  didn't I?!\n漢字 x_1"
    tokens = [text[start:end] for start, end in zip(*token_spans(code_points(text)), strict=True)]
    assert tokens == ["I", "saw", "a", "café", ",", "didn", "'", "t", "I", "?", "!", "\n", "漢", "字", "x_1"]


def test_keys_are_those_that_saved_models_hold():
    keys = ngram_keys("Héllo, Wörld 42!\nΩ 漢😀", FEATURES.blocks)
    assert (len(keys), int(np.bitwise_xor.reduce(keys))) == (179, 3064180892101232409)


def test_shapes_see_case_and_punctuation_but_not_words():
    def shapes(text):
        return ngram_keys(text, [Block("shape", 1, 4)]).tolist()

    assert shapes("Dear Sir , 12") == shapes("Hello Élodie , 99")
    assert shapes("Dear Sir ,") != shapes("Dear sir ,") != shapes("Dear sir,")


@given(any_text)
def test_every_key_has_a_span_that_spells_it(text):
    assert len(ngram_spans(text, EVERY_BLOCK)) == len(ngram_keys(text, EVERY_BLOCK))
    for block in [Block("word", 1, 3)], [Block("char", 2, 3)]:
        for key, (start, _, _, end) in zip(ngram_keys(text, block), ngram_spans(text, block), strict=True):
            assert key in ngram_keys(text[start:end], block)


@pytest.mark.parametrize("counting", ["binary", "log", "raw"])
def test_features_equal_scikit_learns(learners, counting):
    texts = learners["text"][:40]
    features = Features((Block("char", 2, 4, cased=True),), counting)
    ours = vocabulary_of(texts, features, min_writers=2).matrix(texts)
    settings = {"binary": counting == "binary", "sublinear_tf": counting == "log", "min_df": 2}
    theirs = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), lowercase=False, **settings).fit_transform(
        texts
    )
    assert ours.shape == theirs.shape
    assert np.allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_an_ngram_is_stored_by_its_writers_and_not_its_texts():
    words = Features((Block("word", 1, 1),))
    texts = ["quirk all", "all some", "quirk all", "quirk all some", "all some", "all"]
    vocabulary = vocabulary_of(texts, words, groups=[0, 1, 0, 0, 2, 3], min_writers=3)
    assert vocabulary.keys.tolist() == sorted(ngram_keys("all some", words.blocks))
    assert sorted(vocabulary.idf) == pytest.approx([1, 1 + np.log(7 / 4)])
    assert vocabulary_of(texts, words, limit=1).keys.tolist() == ngram_keys("all", words.blocks).tolist()


def test_the_vocabulary_has_every_ngram_of_a_text_that_repeats_none():
    text = "".join(map(chr, np.random.default_rng(0).integers(0x4E00, 0x9000, 20_000)))
    assert np.array_equal(vocabulary_of([text], FEATURES).keys, np.unique(ngram_keys(text, FEATURES.blocks)))


@given(
    st.lists(any_text, min_size=1, max_size=6),
    st.sampled_from(["binary", "log", "raw"]),
    st.sampled_from([2, 15, 16, 40]),
)
@example(["", "a " * 700, "x" * 5000], "log", 3)
@example(["a " * 700], "raw", 3)
@example(["a " * 700], "binary", 3)
def test_the_compiled_path_equals_the_plain_one_on_any_text(texts, counting, outputs):
    vocabulary = vocabulary_of([*texts[::2], "a b a"], Features(EVERY_BLOCK, counting))
    weights = np.random.default_rng(0).normal(size=(len(vocabulary.keys), outputs)).astype(np.float32)
    model = LinearModel(vocabulary, weights, np.zeros(outputs))
    plain = model.numpy_products(texts)
    assert np.allclose(model.numba_products(texts), plain, rtol=0, atol=1e-10)
    assert np.allclose(vocabulary.matrix(texts) @ weights, plain, rtol=0, atol=1e-4)
