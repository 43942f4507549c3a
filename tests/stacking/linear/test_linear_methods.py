import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from nativelang import Identifier
from nativelang.core.documents import column, from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import fit, train
from nativelang.methods.ridge_solver import label_targets
from nativelang.splits.authors import assign_folds, author_groups
from nativelang.stacking.linear import model as linear_model
from nativelang.stacking.linear.ridge import Ngram, NgramOptions, Ridge, RidgeOptions
from nativelang.stacking.linear.solvers import Exact, Iterative


def fitted_ngram(documents, **options):
    method = Ngram(sorted(set(column(documents, "label"))), NgramOptions(**options))
    method.fit(documents, None, None)
    return method


def accuracy(scores, method, documents):
    return np.mean(scores.argmax(axis=1) == method.label_numbers(documents))


@pytest.mark.parametrize("method", ["ngram", "naive-bayes", "svm"])
def test_a_saved_model_predicts_the_same_and_finds_the_planted_errors(
    method, learners, new_learners, tmp_path
):
    texts = column(new_learners, "text")
    before = train(learners, Plan(method), tmp_path / "model").predict(texts, min_confidence=0)
    assert Identifier.from_pretrained(tmp_path / "model").predict(texts, min_confidence=0) == before
    right = [answer.label == label for answer, label in zip(before, new_learners["label"], strict=True)]
    assert np.mean(right) > 0.4  # twice chance


def beside_peer(method, peer, labels, texts):
    """Our labels for the texts, and scikit-learn's pipeline fitted on the same data."""
    training = from_rows(synthetic_rows(writers=8, labels=labels))
    ours = fit(training, Plan(method, {"min_writers": 1})).predict(texts, min_confidence=0)
    theirs = make_pipeline(TfidfVectorizer(), peer).fit(column(training, "text"), column(training, "label"))
    return np.array([answer.label for answer in ours]), theirs


def test_naive_bayes_gives_scikit_learns_labels(new_learners):
    texts = column(new_learners, "text")
    ours, theirs = beside_peer("naive-bayes", MultinomialNB(), ["French", "German", "Russian"], texts)
    assert (ours == theirs.predict(texts)).all()


@pytest.mark.parametrize("labels", [["French", "German"], ["French", "German", "Russian", "Spanish"]])
def test_the_svm_gives_scikit_learns_labels(labels, new_learners):
    texts = column(new_learners, "text")
    ours, theirs = beside_peer("svm", SVC(kernel="linear", break_ties=True), labels, texts)
    expected = theirs.predict(texts)
    # libsvm stops within 1e-3 of the optimum, so a vote on a margin that small may go either way.
    margins = theirs.set_params(svc__decision_function_shape="ovo").decision_function(texts)
    clear = np.abs(margins).reshape(len(texts), -1).min(axis=1) > 2e-3
    assert clear.mean() > 0.9
    assert (ours == expected)[clear].all()


@pytest.mark.parametrize("solver", ["exact", "iterative"])
def test_held_out_scores_do_not_recognise_the_author(solver):
    # The L1s are arbitrary, and only a writer's other texts could give one away.
    random = np.random.default_rng(0)
    favourites = random.integers(60, size=(80, 10))
    rows = [
        {
            "text": " ".join(f"w{word}" for word in random.permutation(own)),
            "label": "AB"[n % 2],
            "author": str(n),
        }
        for n, own in enumerate(favourites)
        for _ in range(4)
    ]
    documents = from_rows(rows)
    method, texts = fitted_ngram(documents, solver=solver), column(documents, "text")
    assert len(set(author_groups(documents))) == 80
    assert accuracy(method.score(texts).scores, method, documents) > 0.95
    assert accuracy(method.score_held_out(texts, np.arange(len(texts))).scores, method, documents) < 0.65


@pytest.mark.parametrize(
    "options", [{"solver": "streamed", "passes": 100}, {"solver": "iterative", "passes": 30}]
)
def test_the_other_solvers_converge_to_the_exact_one(options, learners, new_learners):
    texts = column(new_learners, "text")
    exact, other = (
        fitted_ngram(learners, solver="exact", penalty=0.8),
        fitted_ngram(learners, penalty=0.8, **options),
    )
    assert np.array_equal(exact.model.vocabulary.keys, other.model.vocabulary.keys)
    assert np.allclose(exact.score(texts).scores, other.score(texts).scores, atol=0.01)


def test_the_iterative_solver_scores_a_fold_as_a_fit_without_it_does_and_keeps_the_background():
    random = np.random.default_rng(0)
    matrix = random_array((50, 200), density=0.1, rng=0, format="csr", dtype=np.float32)
    truth, groups = np.arange(40) // 2 % 20, np.arange(40) // 2  # more L1s than a cache line holds
    targets = label_targets(truth, 20).with_background(50)
    folds = assign_folds(truth.astype(str).tolist(), groups, 5, 0)
    rows, others = np.flatnonzero(folds == 3), np.delete(np.arange(50), np.flatnonzero(folds == 3))
    weights, bias = Exact(matrix[others], targets.select(others), groups, 2.0).solve()
    queries = matrix[random.permutation(rows)]
    scores = Iterative(matrix, targets, groups, 2.0, 0, None).held_out(queries, rows)
    assert np.allclose(scores, queries @ weights + bias, atol=0.01)


@pytest.mark.parametrize(("method", "options"), [(Ngram, NgramOptions), (Ridge, RidgeOptions)])
def test_many_short_texts_are_solved_without_a_gram_matrix(method, options, monkeypatch):
    monkeypatch.delattr("nativelang.stacking.linear.solvers.sparse_kernel")
    rows = [{"text": f"w{n % 2} and w{n % 7}", "label": "AB"[n % 2], "author": str(n)} for n in range(2000)]
    fitted, documents = method(["A", "B"], options()), from_rows(rows)
    fitted.fit(documents, None, None)
    scores = fitted.score_held_out(column(documents, "text"), np.arange(len(rows))).scores
    assert accuracy(scores, fitted, documents) == 1


def test_large_data_goes_to_the_streamed_solver_unasked(learners, new_learners, monkeypatch):
    monkeypatch.setattr("nativelang.stacking.linear.ridge._MOST_IN_MEMORY", 1000)
    monkeypatch.delattr(Ridge, "_fit_in_memory")
    method = fit(learners, Plan()).method
    assert accuracy(method.score(column(new_learners, "text")).scores, method, new_learners) > 0.7


def test_predictions_do_not_depend_on_the_batch_or_the_path(ngram_model, new_learners, monkeypatch):
    identifier, texts = Identifier.from_pretrained(ngram_model), column(new_learners, "text")
    alone = [identifier.predict([text])[0].probabilities for text in texts]
    monkeypatch.setattr(linear_model, "_CHARACTERS_BEFORE_NUMBA", 0)
    monkeypatch.delattr(linear_model.LinearModel, "numpy_products")
    assert [answer.probabilities for answer in identifier.predict(texts)] == alone
