"""The meta-classifiers, on made-up scores."""

from typing import get_args

import numpy as np
import pytest

from nativelang.stacking.ensemble.meta import Kind, Meta, MetaOptions, fit_meta

FORMS = ["calibrated", "probability", "raw"]
TRAINED = [kind for kind in get_args(Kind) if kind not in ("average", "vote")]


def member_scores(classes, seed, rows=150):
    """A good member with a bias toward one L1, a weak one, and pure noise."""
    random = np.random.default_rng(seed)
    truth = np.arange(rows) % classes
    raw = random.normal(size=(rows, 3, classes)) + np.eye(classes)[truth][:, None] * np.array([[3], [1], [0]])
    raw[:, 0, 0] += 4
    return raw, truth


@pytest.mark.parametrize(("classes", "bags"), [(2, 1), (4, 1), (4, 3)])
@pytest.mark.parametrize("kind", TRAINED)
def test_a_meta_classifier_learns_and_reloads(kind, classes, bags, tmp_path):
    meta = fit_meta(*member_scores(classes, 0), FORMS, MetaOptions(meta=kind, bags=bags), 0)
    raw, truth = member_scores(classes, 1)
    assert np.mean(meta.scores(raw).argmax(axis=1) == truth) > 0.85
    assert len(meta.layers[0][0]) == bags
    meta.save(tmp_path)
    np.testing.assert_allclose(Meta.load(tmp_path, kind, FORMS).scores(raw), meta.scores(raw))


def test_voting_follows_the_majority_and_averaging_the_confident():
    raw = np.log([[[0.55, 0.45], [0.55, 0.45], [0.1, 0.9]]])
    average, vote = (
        fit_meta(raw, np.array([0]), ["raw"] * 3, MetaOptions(meta=kind), 0).scores(raw)
        for kind in ("average", "vote")
    )
    np.testing.assert_allclose(np.exp(average), [[0.4, 0.6]])
    assert vote.argmax() == 0


def test_the_blend_ignores_a_member_that_knows_nothing():
    maps = fit_meta(*member_scores(4, 0, rows=2000), ["raw"] * 3, MetaOptions(), 0).linear_maps()
    good, weak, noise = np.trace(maps, axis1=1, axis2=2)
    assert good > weak > 4 * noise


def skewed(times, seed):
    truth = np.repeat([0, 1, 2], np.array([180, 20, 20]) * times)
    noise = np.random.default_rng(seed).normal(size=(len(truth), 1, 3))
    return noise + 2 * np.eye(3)[truth][:, None], truth


def test_by_default_the_stack_beats_its_member_where_one_l1_leads():
    meta = fit_meta(*skewed(1, 0), ["calibrated"], MetaOptions(), 0)
    raw, truth = skewed(20, 1)
    stacked, alone = (np.mean(scores.argmax(axis=1) == truth) for scores in (meta.scores(raw), raw[:, 0]))
    assert stacked > alone + 0.03


@pytest.mark.parametrize("kind", ["average", "vote", "blend"])
def test_calibrating_a_member_does_not_cost_a_very_large_l1_its_recall(kind):
    meta = fit_meta(*skewed(1, 0), ["calibrated"], MetaOptions(meta=kind, balanced=True), 0)
    raw, truth = skewed(20, 1)
    right = meta.scores(raw).argmax(axis=1) == truth
    # The member's own top score is right for 87% of each L1.
    assert min(right[truth == label].mean() for label in range(3)) > 0.75
