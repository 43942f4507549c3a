"""Work that the first release left unfinished goes on, with the defaults that it began with."""

import json
import shutil
from pathlib import Path

import pytest

from nativelang.core.scores.table import read_scores

STORED = Path(__file__).parent / "format-1"
UNFINISHED = Path(__file__).parent / "unfinished-1"


@pytest.mark.parametrize("mode", ["shift", "self-train"])
def test_an_interrupted_cv_ends_with_the_scores_that_the_release_gave(mode, cli, tmp_path):
    shutil.copytree(UNFINISHED / mode, tmp_path / "out.work")
    flags = ("--folds", 2, "--target", STORED / "test.csv", "--adapt", mode, "--out", tmp_path / "out")
    outcome = cli("cv", STORED / "train.csv", *flags, "--resume")
    assert outcome.code == 0 and "Fold 0 is already done" in outcome.err
    expected = json.loads((UNFINISHED / f"{mode}.json").read_text())
    assert read_scores(tmp_path / "out/scores.parquet").top_labels() == expected


def test_a_stored_recipe_finds_its_finished_fits_under_the_same_names(cli, tmp_path):
    (scores := tmp_path / "out.work/scores").mkdir(parents=True)
    for name in json.loads((UNFINISHED / "fits.json").read_text()):
        (scores / name).touch()
    data = (f"essays={STORED / 'train.csv'}", f"others={STORED / 'test.csv'}")
    assert (
        "0 fit(s) are left"
        in cli("run", STORED / "recipe.yaml", *data, "--out", tmp_path / "out", "--check").out
    )
