import re
from pathlib import Path

import pytest

from nativelang.core.storage.cache import PARTS, cache_folder


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NATIVELANG_CACHE", str(tmp_path))
    for name in ("models", "replies", "probe"):
        (cache_folder(name) / "entry").write_bytes(bytes(300_000))
    return tmp_path


def filled(cache):
    return {path.relative_to(cache).parts[0] for path in cache.rglob("*") if path.is_file()}


def test_it_shows_each_part_and_deletes_nothing_unasked(cli, cache):
    shown = cli("cache").out
    assert str(cache) in shown and re.search(r"replies +0.3 MB", shown) and re.search("corpora +empty", shown)
    assert filled(cache) == {"models", "replies", "probe"}


def test_clearing_leaves_no_text_and_keeps_models_unless_they_are_named(cli, cache, new_learners_csv):
    before = cli("audit", new_learners_csv).out
    assert "datasets" in filled(cache)
    assert cli("cache", "--clear").code == 0
    assert filled(cache) == {"models"}
    cli("cache", "--clear", "models")
    assert not filled(cache)
    assert cli("audit", new_learners_csv).out == before


def test_a_folder_that_is_not_only_a_cache_is_not_cleared(cli, cache):
    (cache / "thesis.docx").touch()
    assert cli("cache", "--clear").code == 2
    assert "replies" in filled(cache)


def test_every_folder_of_the_cache_is_in_a_part():
    root = Path(__file__).parents[2]
    tops = ("src", "dataset_scripts", "trainers", "stacking", "model_cards")
    source = "".join(path.read_text("utf-8") for top in tops for path in (root / top).rglob("*.py"))
    listed = {name for folders, _ in PARTS.values() for name in folders}
    assert set(re.findall(r'cache_folder\("([^"]+)"', source)) == listed
