"""Recipes that retype their test texts, and the baselines beside each cell."""

import json

import pytest
from support.fixtures import write_csv

from nativelang.dataset_scripts.synthetic import synthetic_rows

RECIPE = """
format_version: {version}
title: T
columns: [{{name: A, train: essays, test: others}}]
rows: [{{name: plain}}, {{name: capitals, retype: capitals}}, {{name: all, all_labels: true}}]
"""


@pytest.mark.usefixtures("few_resamples")
@pytest.mark.parametrize("version", [1, 2])
def test_only_a_recipe_of_the_first_format_is_swayed_by_typography(version, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "a.csv", synthetic_rows(writers=8, texts=2))
    others = synthetic_rows(writers=20, texts=1, sentences=2, labels=["French", "German", "Spanish"], seed=1)
    write_csv(tmp_path / "b.csv", others[10:])
    (tmp_path / "r.yaml").write_text(RECIPE.format(version=version))
    printed = cli("run", "r.yaml", "essays=a.csv", "others=b.csv", "--out", "out").out
    plain, capitals, wide = json.loads((tmp_path / "out/results.json").read_text())["cells"]
    assert (capitals["paired"]["same_label"] == 1) == (version == 2)
    assert (
        plain["baselines"] == {"l1s": 3, "chance": 1 / 3, "majority": 0.4} and wide["baselines"]["l1s"] == 5
    )
    assert all(title in printed for title in ("L1s", "Chance", "Largest L1", "Same label"))
