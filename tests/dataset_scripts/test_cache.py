import os
from pathlib import Path

import pytest
from support import corpora
from support.loading import load, table, texts

from nativelang.core import labels as countries
from nativelang.dataset_scripts import cache
from nativelang.dataset_scripts.prepare import steps
from nativelang.storage.cache import caching_texts


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    """As in a run that saves its result."""
    monkeypatch.setenv("NATIVELANG_CACHE", str(tmp_path / "cache"))
    with caching_texts(keep=True):
        yield tmp_path / "cache"


@pytest.fixture
def gappy(tmp_path):
    return table(
        tmp_path, ("a", "de", " One  two "), ("b", "", "No label"), ("c", "fr", " "), ("d", "fr", "Last")
    )


@pytest.mark.parametrize("name", ["reader.py", "languages.txt"])
def test_cached_rows_are_built_again_when_code_in_any_subfolder_changes(
    name, gappy, kept, tmp_path, monkeypatch
):
    assert Path(countries.__file__).parents[1] in cache.CODE_FOLDERS
    module = tmp_path / "code" / "corpora" / name
    module.parent.mkdir(parents=True)
    monkeypatch.setattr(cache, "CODE_FOLDERS", [tmp_path / "code"])
    monkeypatch.setattr(cache, "package_digest", cache.package_digest.__wrapped__)

    def cached_in(code):
        module.write_text(code)
        load(gappy)
        return set(kept.rglob("*.arrow"))

    assert cached_in("a = 1") == cached_in("a = 1") != cached_in("a = 2")


def test_a_changed_file_is_read_again_though_its_size_and_time_are_the_same(tmp_path):
    source = table(tmp_path, ("a", "de", "old"))
    before = (tmp_path / "essays.csv").stat()
    assert texts(source) == ["old"]
    table(tmp_path, ("a", "de", "new"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert texts(source) == ["new"]


def test_a_corpus_is_built_again_when_a_file_goes(tmp_path):
    source = f"fce:{corpora.write_fce(tmp_path)}"
    assert len(load(source)) == 18
    next(tmp_path.rglob("doc1.xml")).unlink()
    assert len(load(source)) == 17


def test_steps_are_cached_until_their_options_or_code_change(tmp_path, monkeypatch):
    source = table(tmp_path, ("a", "de", "It's"))
    assert (texts(source), texts(source, cleaning="vian")) == (["It's"], ["Its"])
    monkeypatch.setattr(steps, "clean_given", lambda text, preset: text.upper())
    assert texts(source) == ["It's"]
    monkeypatch.setattr(cache, "package_digest", lambda: "edited")
    assert texts(source) == ["IT'S"]


def test_damaged_rows_are_built_again(tmp_path):
    source = table(tmp_path, ("a", "de", "the essay"))
    assert texts(source) == ["the essay"]
    for path in tmp_path.rglob("*.arrow"):
        path.write_bytes(path.read_bytes().replace(b"essay", b"wrong"))
    assert texts(source) == ["the essay"]
