"""What the cache keeps, for how long, and what clearing it deletes."""

import os
import re
import tempfile
import time
from pathlib import Path

import pytest
from support import corpora

import nativelang
from nativelang.storage.cache import DAYS_KEPT, PARTS, cache_folder, record_made

OWN_FILES = [
    "thesis.docx",
    "datasets/essays.csv",
    "datasets/user_files/default/0.0.0/notes.txt",
    "downloads/PELIC_compiled.csv",
    "models/fce/predictions.csv",
    "models/mine/nativelang.json",
    "probe/weights.safetensors",
    "replies/2024.json",
    "steps/plan.md",
]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NATIVELANG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def used(cache, cli, chat, gpt2, new_learners_csv, tmp_path):
    """The cache after runs that save something, with a stand-in for a built model."""
    cli("train", new_learners_csv, "--method", "probe", "--model", gpt2, "--out", tmp_path / "model")
    cli(
        "predict",
        "llm:m",
        "--candidates",
        "French,German",
        "--text",
        "I am agree with you. " * 3,
        "--min-words",
        1,
    )
    (model := cache_folder("models") / "fce").mkdir()
    (model / "nativelang.json").write_bytes(bytes(300_000))
    record_made(model, [model / "nativelang.json"])
    assert filled(cache) == {"datasets", "steps", "probe", "replies", "models"}
    return cache


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def filled(cache):
    return {name.partition("/")[0] for name in files(cache)}


def plant(cache):
    for name in OWN_FILES:
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_text("mine")


def age(cache, days):
    then = time.time() - days * 24 * 3600
    for path in cache.rglob("*"):
        os.utime(path, (then, then))


def test_it_shows_each_part_and_clears_only_what_we_made(cli, used):
    plant(used)
    before, shown = files(used), cli("cache").out
    assert str(used) in shown and re.search(r"models +0.3 MB", shown) and re.search("downloads +empty", shown)
    assert files(used) == before
    assert cli("cache", "--clear").code == 0
    assert {name.partition("/")[0] for name in files(used) - set(OWN_FILES)} == {"models"}
    cli("cache", "--clear", "models")
    assert files(used) == set(OWN_FILES)


def test_a_folder_of_the_users_own_files_loses_none(cli, cache):
    plant(cache)
    assert cli("cache", "--clear", *PARTS).code == 0
    assert files(cache) == set(OWN_FILES)


def test_a_part_may_be_a_link_but_no_link_inside_it_is_followed(cli, cache, new_learners_csv, tmp_path):
    disk, own = tmp_path / "disk", tmp_path / "own"
    for file in (disk / "essays.csv", own / "default/0.0.0" / ("a" * 24) / "essays.csv"):
        file.parent.mkdir(parents=True)
        file.write_text("mine")
    cache.mkdir()
    (cache / "datasets").symlink_to(disk)
    (disk / "linked").symlink_to(own)
    (disk / ("b" * 24)).symlink_to(own)
    cli("train", new_learners_csv, "--out", tmp_path / "model")
    assert any(disk.rglob("*.arrow"))
    cli("cache", "--clear")
    assert files(disk) == {"essays.csv"} and len(files(own)) == 1


def test_what_comes_from_texts_expires_with_the_next_command(cli, used):
    plant(used)
    before = files(used)
    age(used, DAYS_KEPT - 1)
    cli("cache")
    assert files(used) == before
    age(used, DAYS_KEPT + 1)
    cli("models")
    assert {name.partition("/")[0] for name in files(used) - set(OWN_FILES)} == {"models"}
    assert files(used) >= set(OWN_FILES)


def test_a_call_that_saves_nothing_leaves_no_text(cli, cache, gpt2, new_learners_csv, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    hub_cache = Path(os.environ["HF_DATASETS_CACHE"])
    before = files(hub_cache)
    loaded = nativelang.load_corpus(new_learners_csv)["train"]
    rows = loaded.map(lambda row: row | {"text": row["text"] + " Yes."}).shuffle(0).to_list()
    model = nativelang.train(rows)
    probe = nativelang.train(rows, "probe", options={"model": str(gpt2)})
    probe.predict(rows[:3])
    nativelang.cross_validate(new_learners_csv, folds=2)
    nativelang.evaluate(model, f"fce:{corpora.write_fce(tmp_path / 'fce')}", split="all")
    assert cli("audit", new_learners_csv).out
    assert files(cache) == files(temporary) == set() and files(hub_cache) == before
    assert len(loaded[0]["text"]) > 20


def test_no_word_of_a_reply_is_cached(cli, cache, chat):
    chat.answer = lambda request: f"French\nThe writer says: {request.text}"
    text = "I am agree with you, because the people is very friendly and it depends of the weather."
    assert "friendly" in cli("predict", "llm:m", "--explain", "--text", text).out
    assert files(cache) and not [name for name in files(cache) if "friendly" in (cache / name).read_text()]


def test_every_folder_of_the_cache_is_in_a_part():
    root = Path(__file__).parents[2]
    tops = ("src", "dataset_scripts", "trainers", "stacking", "model_cards")
    source = "".join(path.read_text("utf-8") for top in tops for path in (root / top).rglob("*.py"))
    listed = {name for folders, _ in PARTS.values() for name in folders}
    assert set(re.findall(r'cache_folder\("([^"]+)"', source)) == listed
