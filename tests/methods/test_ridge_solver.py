import numpy as np
from sklearn.linear_model import Ridge

from nativelang.methods.ridge_solver import DualRidge, label_targets, tuned_ridge


def refit(features, truth, queries):
    def with_constant(rows):
        return np.c_[rows, np.ones(len(rows))]

    return (
        Ridge(0.3, fit_intercept=False)
        .fit(with_constant(features), np.eye(3)[truth])
        .predict(with_constant(queries))
    )


def test_held_out_scores_equal_a_refit_without_the_whole_author():
    random = np.random.default_rng(0)
    features, truth, groups = random.normal(size=(30, 50)), np.arange(30) % 3, random.integers(8, size=30)
    ridge = DualRidge(features @ features.T, label_targets(truth, 3), 0.3)
    queries, rows = random.normal(size=(12, 50)), random.integers(30, size=12)

    assert np.allclose(queries @ features.T @ ridge.dual + ridge.bias, refit(features, truth, queries))
    held_out = ridge.held_out(queries @ features.T, rows, groups)
    for query, row, scores in zip(queries, rows, held_out, strict=True):
        others = groups != groups[row]
        assert np.allclose(scores, refit(features[others], truth[others], query[None]))


def test_the_penalty_rises_with_the_noise():
    random = np.random.default_rng(0)
    truth, noise = np.arange(60) % 3, random.normal(size=(60, 40)) / 6

    def chosen(features):
        return tuned_ridge(features @ features.T, label_targets(truth, 3), np.arange(60) // 2).penalty

    assert chosen(np.c_[np.eye(3)[truth], noise]) == 0.2
    assert chosen(noise) == 12.8
