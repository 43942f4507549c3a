"""Which texts are copies, and which writers are one."""

import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.noise import noise_rows, redrafted, without, words

from nativelang.core.documents import column, from_rows
from nativelang.splits import copies
from nativelang.splits.folds import make_folds
from nativelang.splits.overlap import find_seen, join_writers, overlap_with, public_record

ROWS = noise_rows(60, 1)
CHANGES = {
    "a tenth edited": lambda text: redrafted(text, 0.1),
    "a third edited": lambda text: redrafted(text, 1 / 3),
    "every third word": lambda text: re.sub(r"(\w+ \w+) (\w+)", r"\1 \2x", text),
    "the opening": lambda text: " ".join(text.split()[:25]),
    "an excerpt": lambda text: " ".join(text.split()[40:70]),
    "retyped": lambda text: text.upper().replace(" ", ", “"),
}


def documents(rows):
    return from_rows({"id": str(number), "corpus": "c"} | row for number, row in enumerate(rows))


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_drafts_and_parts_share_a_fold_and_are_seen_both_ways(change):
    first = without(ROWS, "author")
    second = [row | {"text": change(row["text"])} for row in first]
    folds = make_folds(documents(first + second), 5, 0)[1]
    assert folds[:60].tolist() == folds[60:].tolist()
    for one, other in ((first, second), (second, first)):
        assert overlap_with(documents(one), documents(other[:30])).rows.tolist() == [True] * 30 + [False] * 30


@pytest.mark.parametrize(("prompts", "length"), [(1, 300), (4, 150), (20, 50)])
def test_a_prompt_that_writers_quote_joins_nobody(prompts, length):
    quoted = [" ".join(words(length, random.Random(seed))) for seed in range(prompts)]
    rows = [row | {"text": f"{quoted[number % prompts]} {row['text']}"} for number, row in enumerate(ROWS)]
    draft = rows[0] | {"author": "again", "text": f"{quoted[0]} {redrafted(ROWS[0]['text'], 0.2)}"}
    joined = column(join_writers(documents([*rows, draft])), "author")
    assert joined == [row["author"] for row in [*rows, rows[0]]]


def test_writers_who_copy_from_each_other_do_not_become_one_group():
    chain = [row | {"author": f"w{number + step}"} for number, row in enumerate(ROWS) for step in (0, 1)]
    joined = join_writers(documents([row | {"label": "Thai"} for row in chain]))
    sizes = Counter(column(joined, "author")).values()
    assert 4 < max(sizes) <= 24


def test_a_writer_is_known_by_a_copy_but_not_by_a_short_formula():
    own, other = noise_rows(2, 1, seed=1)
    test = [own, own | {"text": ROWS[0]["text"]}, other, other | {"text": "Thank you"}]
    seen = overlap_with(documents(test), documents([*ROWS, ROWS[1] | {"text": "thank  you"}]))
    assert seen.rows.tolist() == [True, True, False, True]


def test_a_corpus_prefix_hides_no_name_but_keeps_numbers_apart():
    named = [{"author": f"pelic:{name}", "corpus": "pelic", "text": name} for name in ("eq0", "17")]
    plain = [{"author": name, "text": "other"} for name in ("EQ0", "17")]
    for one, other in ((named, plain), (plain, named)):
        assert overlap_with(documents(one), documents(other)).rows.tolist() == [True, False]


def test_a_sample_of_the_runs_still_finds_the_drafts(monkeypatch):
    monkeypatch.setattr(copies, "_MOST_RUNS", 10_000)
    drafts = [{"text": redrafted(row["text"], 0.15)} for row in ROWS]
    assert overlap_with(documents(drafts), documents(ROWS)).by_text.all()


def test_a_public_record_is_small_and_cannot_confirm_a_name():
    def record(name):
        return public_record(documents([{"author": name, "text": f"My name is {name} and I am"}]), "ab")

    assert len({repr(record(f"Anna{number}")) for number in range(200)}) == 4
    many = public_record(documents([ROWS[0]] * 20_000), "ab")
    assert sum(map(len, many.traces)) <= 400_000
    found = find_seen(documents(ROWS), [public_record(documents(ROWS[:30]), "ab")])
    assert (found.rows.tolist(), found.is_checked) == ([True] * 30 + [False] * 30, False)


@given(st.lists(st.text(max_size=60), max_size=4), st.lists(st.text(max_size=60), max_size=4))
def test_any_text_is_seen_in_data_that_holds_it(first, second):
    one, both = (documents({"text": text} for text in texts) for texts in (first, second + first))
    assert overlap_with(one, both).by_text.tolist() == [True] * len(first)
