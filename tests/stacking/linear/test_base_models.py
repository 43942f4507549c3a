"""The base models and their feature types."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC

from nativelang.core.documents import column, from_rows
from nativelang.core.errors import InputError
from nativelang.methods.registry import method_class, method_options
from nativelang.stacking.ensemble.held_out import score_texts
from nativelang.stacking.ensemble.members import parse_members
from nativelang.stacking.features import views
from nativelang.stacking.linear.baselines import couple
from nativelang.stacking.linear.model import fit_layers

THESIS_FEATURES = [member.options.features for member in parse_members(["thesis-svm"])]


def fitted(name, documents, **options):
    method = method_class(name)(sorted(set(column(documents, "label"))), method_options(name, options))
    method.fit(documents, None, None)
    return method


def accuracy(method, documents):
    return np.mean(
        score_texts(method, column(documents, "text")).argmax(axis=1) == method.label_numbers(documents)
    )


def test_views_keep_what_they_are_named_for():
    text = "I don't like the informations, she said."
    assert views.function_words(text) == "i don ' t like the , she ."
    assert views.lemmas("went to cities", "en") == "go to city"
    assert views.tags("She didn’t go home.") == "_PRP _VBD _RB _VB _NN ."
    assert views.tags("She sells the houses.", skeleton=True) == "She _VBZ the _NNS ."
    assert views.sentences("", "en") == [""]


@pytest.mark.parametrize(
    "features", [*THESIS_FEATURES, "pos1-3", "skeleton1-3", "string3-5", "word1+shape3-5"]
)
def test_every_feature_type_learns_the_planted_errors(features, learners, new_learners):
    method = fitted("ridge", learners, features=features)
    assert accuracy(method, new_learners) > 0.35  # chance is 0.2
    assert np.isfinite(method.score(["", "?", "日本語"]).scores).all()


@pytest.mark.parametrize("features", ["char", "word0", "word3-2", "wrod1", "char99", "pos1+word1"])
def test_a_bad_feature_type_is_refused(features):
    with pytest.raises(InputError, match="feature"):
        method_options("svm", {"features": features})


def test_an_unknown_language_has_no_lemmas(learners):
    with pytest.raises(InputError, match="no lemmas for language 'xx'"):
        fitted("ridge", learners, features="lemma1", language="xx")


def test_the_cap_limits_the_features(learners):
    assert len(fitted("svm", learners, features="char3", max_features=50).model.vocabulary.keys) == 50


def test_the_string_kernel_sees_presence_only(learners):
    method = fitted("ridge", learners, features="string3-4")
    twice, often = score_texts(method, ["the park " * 2, "the park " * 9])
    np.testing.assert_allclose(twice, often)


@pytest.mark.parametrize("labels", [2, 5])
@pytest.mark.parametrize(
    ("options", "peer", "analyser"),
    [
        ({}, SVC(kernel="linear"), {}),
        ({"features": "word2"}, SVC(kernel="linear"), {"ngram_range": (2, 2)}),
        ({"features": "char1-4", "scheme": "rest"}, LinearSVC(), {"analyzer": "char", "ngram_range": (1, 4)}),
    ],
)
def test_svm_agrees_with_scikit_learn(options, peer, analyser, labels, learners, new_learners):
    train, texts = learners.select(range(36 * labels)), column(new_learners, "text")
    ours = score_texts(fitted("svm", train, min_writers=1, **options), texts)
    vectoriser = TfidfVectorizer(**analyser)
    peer.fit(vectoriser.fit_transform(column(train, "text")), column(train, "label"))
    theirs = peer.decision_function(vectoriser.transform(texts))
    if labels == 2:
        assert ((ours[:, 1] > ours[:, 0]) == (theirs > 0)).all()
    else:
        np.testing.assert_allclose(ours, theirs, atol=0.01)


def test_coupling_recovers_the_probabilities_behind_the_pairs():
    logs = np.log([[0.5, 0.1, 0.15, 0.25]])
    first, second = np.triu_indices(4, 1)
    np.testing.assert_allclose(couple(logs[:, first] - logs[:, second], 4), logs, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("svm", {"features": "char3", "probabilities": True}),
        ("mlp", {"features": "char3", "hidden": 32}),
        ("ridge", {"features": "word1-2", "unit": "sentence"}),
    ],
)
def test_a_base_model_learns_and_reloads(name, options, learners, new_learners, tmp_path):
    method, texts = fitted(name, learners, **options), column(new_learners, "text")
    assert accuracy(method, new_learners) > 0.6
    method.save(tmp_path)
    again = type(method)(method.labels, method.options)
    again.load(tmp_path)
    np.testing.assert_allclose(score_texts(again, texts), score_texts(method, texts))
    np.testing.assert_allclose(score_texts(again, texts[3:4]), score_texts(method, texts)[3:4])


def test_the_sentence_model_scores_each_sentence(learners):
    pieces = fitted("ridge", learners, unit="sentence").score(["It is good. Is bad.", "", "One."])
    assert pieces.document.tolist() == [0, 0, 1, 2]


def test_ridge_leaves_out_the_whole_author(learners):
    """Writers with a signature of their own and a random L1 can be labelled only through a leak."""
    random = np.random.default_rng(0)
    labels = {author: str(random.integers(2)) for author in sorted(set(column(learners, "author")))}
    documents = from_rows(
        row | {"label": labels[row["author"]], "text": f"hello {row['author'][10:]} {row['id'][-1]}"}
        for row in learners.to_list()
    )
    method = fitted("ridge", documents, min_writers=1)
    held_out = method.score_held_out(column(documents, "text"), np.arange(len(documents))).scores
    assert accuracy(method, documents) == 1
    assert np.mean(held_out.argmax(axis=1) == method.label_numbers(documents)) < 0.7


def test_an_interrupted_mlp_is_not_taken_for_a_finished_one(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit_layers(MLPClassifier(), np.eye(2), np.arange(2))


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ({}, True),
        ({"tokens": "all"}, False),
        ({"features": "char2"}, False),
        ({"features": "function1"}, True),
    ],
)
def test_cased_says_so_when_the_features_have_no_capitals(options, lost, learners, caplog):
    fitted("svm", learners, cased=True, **options)
    assert ("cased=true has no effect" in caplog.text) == lost


def test_sentences_survive_bytes_that_were_not_utf_8():
    assert views.sentences("One caf\udce9. Two.", "en") == ["One caf\ufffd. ", "Two."]
