"""Counts on the real releases. Each test skips if its corpus is absent."""

from collections import Counter

from support.real_data import real

from nativelang import load_corpus
from nativelang.analysis.audit import audit_data
from nativelang.dataset_scripts.options import DataOptions


def test_fce():
    source = f"fce:{real('fce')}"
    counts = Counter(load_corpus(source)["train"]["label"])
    assert (counts.total(), len(counts), counts["Spanish"], counts["Thai"], counts["Dutch"]) == (
        1244,
        16,
        200,
        63,
        2,
    )
    assert load_corpus(source, min_authors=60).num_rows == {"train": 1227}
    assert load_corpus(source, protocol="paper").num_rows == {"train": 1147, "test": 97}


def test_merlin(notes):
    source = f"merlin:{real('merlin.tar.gz')}"
    kept = [
        load_corpus(source, data_config=name).num_rows["train"] for name in ("german", "italian", "czech")
    ]
    skipped = [int(record.args[1]) for record in notes.records if "skipped" in record.msg]
    assert [sum(pair) for pair in zip(kept, skipped, strict=True)] == [1033, 813, 441]
    assert kept[0] == 652


def test_voice():
    source = f"voice:{real('voice.tar.gz')}"
    assert len(set(load_corpus(source)["train"]["prompt"])) == 151
    labels = "French,German,Italian,Polish,Spanish"
    assert load_corpus(source, join_authors=True, min_words=200, labels=labels).num_rows == {"train": 192}


def test_pelic():
    folder = real("pelic")
    assert load_corpus(f"pelic:{folder}", data_config="all-versions").num_rows == {"train": 100}
    files = sorted(map(str, folder.glob("three-l1-*.csv")))
    target = load_corpus(files, drop_duplicates=True, min_words=50, labels="Chinese,Korean")
    assert target.num_rows == {"train": 990}  # 1,003 if copies in another case or spacing count as distinct
    counts = {finding.kind: finding.count for finding in audit_data(files, DataOptions()).findings}
    assert (counts["shared_texts"], counts["exact_duplicates"]) == (71, 328)
