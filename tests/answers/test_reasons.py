"""Transfer patterns: the shipped file, the matching, and the files that users write."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nativelang.answers.reasons import find_matches, find_reasons, read_patterns, shipped_patterns
from nativelang.core.errors import InputError
from nativelang.ready.catalog import place_of
from nativelang.storage.manifest import read_manifest

ROW = "Spanish,French\t\\bdepends? of\\b\terror\tit depends of you\tCopies a preposition.\tit depends on you"


def matched(text, patterns):
    return [text[start:end] for _, start, end in find_matches(text, patterns)]


def written(tmp_path, content, encoding="utf-8"):
    path = tmp_path / "patterns.tsv"
    path.write_bytes(content.encode(encoding))
    return read_patterns(path)


def test_each_shipped_pattern_matches_its_example_and_no_error_matches_its_correction():
    patterns = shipped_patterns()
    assert [one.example for one in patterns if not matched(one.example, [one])] == []
    assert [one.standard for one in patterns if one.kind == "error" and matched(one.standard, [one])] == []
    assert [one.pattern for one in patterns if not (one.reason and one.standard)] == []


def test_the_shipped_patterns_cover_the_languages_of_the_model_learner():
    covered = {label for pattern in shipped_patterns() for label in pattern.labels}
    assert covered == set(read_manifest(place_of("learner")).labels)


def test_a_reason_gives_its_place_in_the_text_as_it_was_typed():
    text = "Café 🙂 crème. I’m agree, but it Depends of the weather."
    reasons = find_reasons(text)
    assert [reason.text for reason in reasons] == ["I’m agree", "Depends of"]
    assert "Spanish" in reasons[1].labels
    assert "depende de" in reasons[1].reason


def test_correct_english_has_no_errors():
    text = (
        "If you would like to come, let me know whether you have any questions. We will have to pay at the "
        "door, and on the last day we can enjoy the sea. I was expecting a reply about our visit to the farm."
    )
    assert [reason.text for reason in find_reasons(text) if reason.kind == "error"] == []


def test_an_exception_cancels_only_the_matches_that_it_overlaps(tmp_path):
    patterns = written(tmp_path, "German\t\\bsince <number> years\terror\t\t\t\tyears ago")
    assert matched("Since two years ago, and since 3 years.", patterns) == ["since 3 years"]


def test_a_match_is_shown_as_whole_words_without_the_sentence_before(tmp_path):
    patterns = written(tmp_path, "French\t<start>Indeed|\\w !\toveruse")
    assert matched("It rained. Indeed it poured !", patterns) == ["Indeed", "poured !"]


def test_a_pattern_that_would_backtrack_for_ever_is_answered(tmp_path):
    assert matched("a" * 50_000, written(tmp_path, "Thai\t(a+)+b\terror")) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_a_spreadsheet_saves_it_reads_like_a_typed_one(tmp_path, encoding):
    saved = "Labels\tPattern\tKind\r\n" + ROW.replace("Spanish,French", '"es, french"') + "\t\t\r\n\t\t\r\n"
    assert written(tmp_path, saved, encoding) == written(tmp_path, ROW)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Spanish,depends of,error", "Row 2 .* tabs"),
        ("Spanish\tdepends of\twrong", "Row 2 .* error or overuse"),
        ("Spanish\t(depends of\terror", "Row 2 .* faulty regular expression"),
        ("Spanish\tsince(?! then)\terror", "Row 2 .* the column unless"),
    ],
)
def test_a_faulty_row_is_named_with_its_cause(tmp_path, row, cause):
    with pytest.raises(InputError, match=cause):
        written(tmp_path, f"{ROW}\n{row}\n")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=6) | st.sampled_from([" depends of ", "\ud800", "\n", " !", "，"])))
def test_every_reason_is_a_part_of_any_text(parts):
    text = "".join(parts)
    reasons = find_reasons(text)
    assert all(reason.text and reason.text == text[reason.start : reason.end] for reason in reasons)
    assert (" depends of " in text) <= any("depends of" in reason.text for reason in reasons)


def test_a_match_at_the_start_of_a_line_takes_nothing_from_the_line_above():
    assert {reason.text for reason in find_reasons("Send me the\ninformations.")} == {"informations"}


def test_a_line_that_is_wrapped_gives_the_reasons_of_one_that_is_not():
    text = "My brother was a student. It depends of you."
    wrapped = text.replace(" was", "\nwas").replace(" of", "\nof")
    assert [(one.start, one.end) for one in find_reasons(wrapped)] == [(29, 39)]
