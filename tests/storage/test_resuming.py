import numpy as np
import pytest
from support.locks import held_elsewhere

from nativelang.evaluation.results import Result
from nativelang.metrics.score_files import read_scores


@pytest.fixture
def cv(cli, new_learners_csv, tmp_path):
    words = ("cv", new_learners_csv, "--method", "naive-bayes", "--out", tmp_path / "out")
    return lambda *flags: cli(*words, *flags)


def interrupt(*_, **__):
    raise KeyboardInterrupt


@pytest.fixture
def interrupted(cv, tmp_path, monkeypatch):
    """A run that was stopped before it could replace an earlier result."""
    (tmp_path / "out").mkdir()
    (tmp_path / "out/metrics.json").write_text('{"format_version": 1}')
    with monkeypatch.context() as patch:
        patch.setattr(Result, "save", interrupt)
        assert cv("--folds", 2, "--overwrite").code == 130


def test_a_resumed_run_replaces_the_result_that_it_was_told_to(cv, interrupted, tmp_path):
    assert "--overwrite" in cv("--folds", 2).err
    assert "differs in its folds" in cv("--folds", 3, "--resume").err
    outcome = cv("--folds", 2, "--resume")
    assert outcome.code == 0 and "Fold 1 is already done" in outcome.err
    assert np.isfinite(read_scores(tmp_path / "out/scores.parquet").scores).all()
    assert "holds a finished result" in cv("--folds", 2, "--resume").err


def test_a_result_that_has_changed_since_is_not_replaced(cv, interrupted, tmp_path):
    (tmp_path / "out/notes.txt").touch()
    assert "holds a finished result" in cv("--folds", 2, "--resume").err


def test_a_second_run_is_refused_before_it_touches_the_work_folder(cv, tmp_path):
    with held_elsewhere(tmp_path / "out"):
        assert "Another run is writing" in cv("--overwrite").err
    assert not any(tmp_path.iterdir())
