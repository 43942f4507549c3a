from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nativelang import InputError
from nativelang.core.documents import column, from_rows
from nativelang.splits.authors import (
    assign_folds,
    author_groups,
    choose_held_out,
    hold_out_authors,
    rows_fit_to_hold_out,
    split_by_mask,
)
from nativelang.splits.folds import folds_digest, make_folds, read_folds, write_folds

# Each writer's L1 and count of texts.
writers = st.lists(st.tuples(st.sampled_from("ABC"), st.integers(1, 9)), min_size=1, max_size=40)


def spread(drawn):
    labels = [label for label, texts in drawn for _ in range(texts)]
    return labels, np.repeat(np.arange(len(drawn)), [texts for _, texts in drawn])


def documents(*rows):
    """From (label, author) or (label, author, text)."""
    return from_rows(
        {"id": str(i), "corpus": "c", "label": row[0], "author": row[1], "text": (*row, f"text {i}")[2]}
        for i, row in enumerate(rows)
    )


@given(writers, st.integers(2, 5), st.integers(0, 99))
def test_folds_keep_authors_whole_and_spread_every_l1(drawn, count, seed):
    labels, groups = spread(drawn)
    folds = assign_folds(labels, groups, count, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(drawn)
    for label, authors in Counter(label for label, _ in drawn).items():
        assert len(set(folds[np.array(labels) == label])) == min(authors, count)


@given(writers, st.floats(0.01, 0.5), st.integers(0, 99))
def test_holding_out_keeps_authors_whole_and_every_l1_in_training(drawn, share, seed):
    labels, groups = spread(drawn)
    held = choose_held_out(labels, groups, share, seed)
    assert not set(groups[held]) & set(groups[~held])
    assert set(np.array(labels)[~held]) == set(labels)
    spare = {label for label, authors in Counter(label for label, _ in drawn).items() if authors > 1}
    assert set(np.array(labels)[held]) == spare


def test_a_share_of_zero_holds_out_nobody(learners):
    assert len(hold_out_authors(learners, 0, seed=0)[1]) == 0


def test_the_seed_alone_decides_the_folds(learners):
    first, again, other = (make_folds(learners, 4, seed)[1] for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()
    assert set(np.bincount(first)) == {len(learners) // 4}


def test_an_author_with_two_l1s_stays_in_one_fold():
    data = documents(*[(label, f"{label}{n}") for label in "AB" for n in range(3)], ("A", "x"), ("B", "x"))
    folds = make_folds(data, 3, 0)[1]
    assert folds[-1] == folds[-2]


def test_without_authors_copies_of_a_text_stay_together():
    groups = author_groups(
        documents(("A", None, "Same  text"), ("A", None, "other"), ("B", None, "same text"))
    )
    assert groups.tolist() == [0, 1, 0]


def test_a_text_on_both_sides_leaves_the_training_side():
    data = documents(("A", "a", "copied"), ("A", "b", "Copied"), ("A", "b", "own"))
    train, test, dropped = split_by_mask(data, np.array([True, False, False]))
    assert (column(train, "text"), column(test, "text"), dropped) == (["own"], ["copied"], 1)


def test_copied_texts_and_lone_writers_are_no_test_of_a_held_out_author():
    data = documents(("A", "a", "copied"), ("A", "b", "copied"), ("A", "b", "own"), ("B", "c", "alone"))
    assert rows_fit_to_hold_out(data).tolist() == [2]


def test_few_writers_lower_the_fold_count_and_lone_ones_are_named(caplog):
    rows = [
        (label, f"{label}{n}")
        for label, count in [("Thai", 3), ("Greek", 6), ("Dutch", 1)]
        for n in range(count)
    ]
    kept, folds = make_folds(documents(*rows * 2), 5, 0)
    assert set(column(kept, "label")) == {"Thai", "Greek"}
    assert set(folds) == {0, 1, 2}
    assert "2 text(s) of L1s with fewer than two writers: Dutch" in caplog.text
    assert "3 folds instead of 5, because Thai" in caplog.text


def test_a_folds_file_applies_whatever_the_order_of_the_rows(learners, tmp_path):
    _, folds = make_folds(learners, 3, 0)
    write_folds(learners, folds, tmp_path / "folds.json")
    turned, read = read_folds(learners.select(range(len(learners) - 1, -1, -1)), tmp_path / "folds.json")
    assert read.tolist() == folds[::-1].tolist()
    assert folds_digest(column(turned, "id"), read) == folds_digest(column(learners, "id"), folds)
    with pytest.raises(InputError, match="that the data lacks"):
        read_folds(learners.select(range(10)), tmp_path / "folds.json")


def test_a_folds_file_that_splits_an_author_is_refused(learners, tmp_path):
    write_folds(learners, np.arange(len(learners)) % 2, tmp_path / "folds.json")
    with pytest.raises(InputError, match="in several folds"):
        read_folds(learners, tmp_path / "folds.json")
