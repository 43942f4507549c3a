"""Damage to what is stored is refused, or the thing is made again. Models are tested through `predict`."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support.score_tables import table_of

from nativelang import InputError
from nativelang.metrics.score_files import read_scores, write_scores
from nativelang.recipes import training
from nativelang.trainers.probe_cache import TensorCache

SCORE = 0.123456789


def change_score(path):
    content = path.read_bytes()
    path.write_bytes(content.replace(np.float64(SCORE).tobytes(), np.float64(1).tobytes()))
    assert path.read_bytes() != content


def test_a_score_file(tmp_path):
    write_scores(table_of(np.full((1, 4), SCORE)), path := tmp_path / "scores.parquet")
    change_score(path)
    with pytest.raises(InputError, match="damaged"):
        read_scores(path)


def test_the_probes_cache(tmp_path):
    cache = TensorCache(tmp_path, 10**6)
    cache.put("key", {"states": torch.tensor([SCORE], dtype=torch.float64)})
    assert cache.get("key")["states"] == SCORE
    change_score(next(tmp_path.rglob("key*")))
    assert cache.get("key") is None


@pytest.mark.parametrize("damage", [change_score, lambda path: path.write_bytes(b"cut")])
def test_the_kept_scores_of_a_member(damage, tmp_path, monkeypatch):
    def score(fresh):
        trained = SimpleNamespace(score=lambda texts: np.array([[fresh]]))
        monkeypatch.setattr(training, "train_member", lambda job: trained)
        member = training.StoredMember(SimpleNamespace(labels=["German"]), tmp_path / "member")
        scores = member.score(["text"])
        member.keep(0)
        return scores.item()

    assert score(SCORE) == score(2.0) == SCORE
    damage(tmp_path / "member")
    assert score(3.0) == 3.0
