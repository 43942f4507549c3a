from collections import Counter

from support.loading import load, table, texts


def test_min_authors_counts_writers_and_not_texts(tmp_path):
    source = table(tmp_path, ("a", "de", "1"), ("a", "de", "2"), ("b", "fr", "3"), ("c", "fr", "4"))
    assert texts(source, min_authors=2) == ["3", "4"]


def test_caps_are_seeded_and_cost_as_few_authors_as_they_can(tmp_path):
    source = table(
        tmp_path, *(("busy", "de", f"t{n}") for n in range(20)), ("b", "de", "x"), ("c", "fr", "y")
    )
    assert Counter(load(source, max_per_author=3)["author"]) == {"busy": 3, "b": 1, "c": 1}
    assert Counter(load(source, max_per_label=3)["author"]) == {"busy": 2, "b": 1, "c": 1}
    draws = [texts(source, max_per_author=3, data_seed=seed) for seed in (0, 0, 1)]
    assert draws[0] == draws[1] != draws[2]
