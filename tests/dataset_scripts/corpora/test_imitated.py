"""The synthetic corpus that ships with the package, and folders of its format."""

import itertools
import json
import re
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.corpora import write, write_imitated

from nativelang import InputError, load_corpus
from nativelang.core.word_lists import read_sections
from nativelang.dataset_scripts.corpora.catalog import CORPORA
from nativelang.dataset_scripts.corpora.imitated import NATIVE, read_batch

FOLDER = CORPORA["imitated"].folder
BATCH = "# a letter\n\n## French\nDear friend,\n\nthe café is “closed”.\n\n## de\nI hope, that you come.\n"


@pytest.fixture(scope="module")
def shipped():
    return [row for path in sorted(FOLDER.glob("*.txt")) for row in read_batch(path)]


def test_it_has_250_texts_of_each_of_20_l1s_and_natives_only_on_request():
    counts = Counter(load_corpus("imitated:")["train"].to_pandas()["label"])
    assert len(counts) == 20 and min(counts.values()) >= 250
    assert {row["label"] for row in load_corpus("imitated:", data_config="natives")["train"]} == {NATIVE}


def test_every_task_has_each_l1_once(shipped):
    tasks = defaultdict(list)
    for row in shipped:
        if row["label"] != NATIVE:
            tasks[row["domain"], row["prompt"]].append(row["label"])
    labels = sorted({row["label"] for row in shipped} - {NATIVE})
    assert [task for task, found in tasks.items() if sorted(found) != labels] == []
    assert len({row["text"] for row in shipped if row["text"]}) == len(shipped)


def test_no_text_names_a_country_or_a_language_other_than_english(shipped):
    lists = read_sections("masking")
    names = {name for kind in ("countries", "peoples", "languages", "cities") for name in lists[kind].split()}
    names |= {phrase.strip() for phrase in lists["phrases"].split(",")}
    assert {"japan", "catalan", "new zealand"} < names
    found = []
    for row in shipped:
        words = re.findall(r"\w+", row["text"].lower().replace("guinea pig", ""))
        pairs = map(" ".join, itertools.pairwise(words))
        found += [(row["id"], name) for name in names.intersection([*words, *pairs]) - {"english"}]
    assert found == []


def test_the_package_data_holds_all_its_files():
    settings = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())
    patterns = settings["tool"]["setuptools"]["package-data"]["nativelang.dataset_scripts"]
    assert {path for pattern in patterns for path in FOLDER.parent.glob(pattern)} == set(FOLDER.iterdir())


_TITLES = st.text("abé #,", min_size=1).map(lambda title: f"T{title}".strip())
_LINES = st.sampled_from(["", "Café, “so”.", "#hashtag", "### deeper", "number # 1", "  ## indented"])
_TEXTS = st.lists(_LINES).map(lambda lines: "\n".join(["Dear friend,", *lines]).strip())


@given(
    st.lists(st.tuples(_TITLES, st.lists(st.tuples(_TITLES, _TEXTS), max_size=3)), max_size=3),
    st.sampled_from(["\n", "\n\n", " \n\n\n"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_batch_gives_back_what_was_written(tmp_path_factory, tasks, gap, newline, encoding):
    parts = ["\n"]
    for task, texts in tasks:
        parts += [f"# {task}", *(part for label, text in texts for part in (f"## {label}", text))]
    path = tmp_path_factory.getbasetemp() / "batch.txt"
    path.write_text(gap.join(parts), encoding, newline=newline)
    rows = list(read_batch(path))
    expected = [(task, label, text) for task, texts in tasks for label, text in texts]
    assert [(row["prompt"], row["label"], row["text"]) for row in rows] == expected
    assert len({row["id"] for row in rows}) == len(rows)


@pytest.mark.parametrize("content", [BATCH.encode("cp1252"), BATCH.replace("## ", "##").encode()])
def test_a_batch_as_people_save_it_reads_like_a_clean_one(content, tmp_path):
    (tmp_path / "a.txt").write_bytes(content)
    clean = write(tmp_path / "clean" / "a.txt", BATCH)
    assert list(read_batch(tmp_path / "a.txt")) == list(read_batch(clean))
    assert [row["label"] for row in load_corpus(f"imitated:{clean.parent}")["train"]] == ["French", "German"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.txt", "Stray words", "b.txt has text with no L1: 'Stray words'"),
        ("b.txt", f"Stray words\n{BATCH}", "b.txt has text with no L1: 'Stray words'"),
        ("b.txt", f"{BATCH}# a story\nStray words", "b.txt has text with no L1: 'Stray words'"),
        ("more/a.txt", BATCH, "two batches of the same name"),
    ],
)
def test_no_text_is_lost_in_silence(name, content, cause, tmp_path):
    write(tmp_path / "a.txt", BATCH)
    write(tmp_path / name, content)
    with pytest.raises(InputError, match=cause):
        load_corpus(f"imitated:{tmp_path}")


@pytest.fixture(params=["imitated:", "imitated:own"])
def data(request, few_imitations, tmp_path, monkeypatch):
    """A DATA, and how many texts it has."""
    monkeypatch.chdir(tmp_path)
    write_imitated(tmp_path / "own", tasks=8)
    return request.param, 18 if request.param == "imitated:" else 24


def test_it_goes_wherever_data_goes(data, cli, learners_csv, tmp_path):
    source, count = data
    assert f"on {count} documents" in cli("train", source, "--out", "model").out
    assert len(cli("predict", "model", source).out.splitlines()) == count
    assert "French" in cli("audit", source).out
    assert cli("cv", source, "--folds", 2, "--out", "cv").code == 0
    metrics = json.loads((tmp_path / "cv/metrics.json").read_text())
    assert metrics["n"] == count and any("synthetic" in warning for warning in metrics["warnings"])
    assert f"{count} texts of the L1s" in cli("train", learners_csv, "--extra", source, "--out", "more").err


def test_a_recipe_needs_no_path_for_it_and_may_test_on_one_l1(data, cli, tmp_path):
    source, count = data
    write(
        tmp_path / "one.csv",
        "text,label\n" + "".join(f"We like book number {n} a lot,French\n" for n in range(4)),
    )
    column = {"name": "one", "train": "imitated", "test": "one", "all_labels": True}
    recipe = {"format_version": 3, "title": "T", "columns": [column], "rows": [{"name": "ngram"}]}
    write(tmp_path / "r.yaml", yaml.safe_dump(recipe))
    outcome = cli(
        "run", "r.yaml", "one=one.csv", *([] if source == "imitated:" else [source]), "--out", "out"
    )
    assert outcome.code == 0 and f"took all {count} texts" in outcome.err
    assert "training on every L1" in outcome.err and "Left out the texts of other L1s" not in outcome.err
