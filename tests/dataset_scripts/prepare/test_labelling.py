import pytest
from support.loading import load, rows, table

import nativelang
from nativelang import InputError
from nativelang.fitting.extra import choose_extra

LABELS = ["English", "English, Spanish", "Mandarin", "Chinese", "Other", "German", ""]


@pytest.fixture
def essays(tmp_path):
    return table(tmp_path, *((f"w{n}", label, f"Text {n}") for n, label in enumerate(LABELS)))


def labels(source, **options):
    return [row["label"] for row in rows(source, **options)]


def test_rules_rename_drop_and_catch_the_rest_in_a_flag_or_a_file(essays, tmp_path, notes):
    flag = "English,Spanish=Spanish,other=drop,de=keep,*=Rest"
    file = tmp_path / "a,b=c.txt"
    lines = "# a note\r\nEnglish, Spanish = es\r\n\r\n Other = DROP  # why\r\n*=Rest\r\ngerman = drop"
    file.write_text(lines, "utf-16")
    expected = ["Rest", "Spanish", "Rest", "Rest", "German", None]
    assert labels(essays, merge_labels=flag) == labels(essays, merge_labels=f"{file},de=keep") == expected
    assert "Removed 1 of 7 texts whose label --merge-labels drops (Other)" in notes.text


def test_an_edited_file_of_rules_is_read_anew_and_a_bad_line_is_named(essays, tmp_path):
    file = tmp_path / "labels.txt"
    for new in ("A", "B"):
        file.write_text(f"* = {new}")
        assert set(labels(essays, merge_labels=file)) == {new, None}
    file.write_text("Other = drop\nMandarin Chinese")
    with pytest.raises(InputError, match=r"labels\.txt, line 2"):
        labels(essays, merge_labels=file)


def test_varieties_that_become_classes_are_named_with_a_remedy_that_works(essays, notes):
    load(essays, merge_labels=("Mandarin=Chinese",))
    assert "are varieties" not in notes.text
    load(essays)
    assert "'Chinese' and 'Mandarin' are varieties" in notes.text
    assert "--merge-labels Mandarin=Chinese" in notes.text


def test_shared_labels_names_what_it_drops(essays, tmp_path, notes):
    other = table(tmp_path, ("a", "de", "A"), ("b", "yue", "B"), ("c", "yue", "C"), name="other.csv")
    assert load([essays, other], shared_labels=True)["label"][:] == ["German", "German"]
    assert "some DATA lacks (Cantonese 2, English 1," in notes.text


def test_native_or_not_follows_the_rules_and_the_choice_of_l1s(essays, notes):
    assert load(essays, native="en")["label"][:] == ["Native"] * 2 + ["Non-native"] * 3
    assert "whose label is not one language (Other)" in notes.text
    assert labels(essays, native="Chinese", labels="Mandarin,German") == ["Native", "Non-native"]
    with pytest.raises(InputError, match="Did you mean 'English'"):
        labels(essays, native="Englsh")


def test_a_label_that_is_unknown_or_mixed_is_on_neither_side(tmp_path):
    given = ["English", "Thai", "non-native", "Unknown", "Mixed", "n/a", "de/fr", "Spanish, other"]
    essays = table(tmp_path, *((f"w{n}", label, f"Text {n}") for n, label in enumerate(given)))
    assert load(essays, native="English")["label"][:] == ["Native", "Non-native", "Non-native"]


def test_native_or_not_is_measured_with_its_roc_area(learners):
    result = nativelang.cross_validate(learners, folds=2, native="German", max_per_author=1)
    assert result.metrics["labels"] == ["Native", "Non-native"]
    assert result.metrics["roc_auc"] is not None


@pytest.mark.parametrize(("flags", "masked"), [([], True), (["--no-mask"], False)])
def test_native_or_not_masks_unless_told_not_to(flags, masked, cli, learners_csv, tmp_path):
    flags = ["--native", "German", "--max-per-author", 1, "--out", tmp_path / "model", *flags]
    assert cli("train", learners_csv, *flags).code == 0
    assert nativelang.Identifier.from_pretrained(tmp_path / "model").preprocessing.mask is masked


def test_a_native_or_not_model_says_what_it_is_not_for(learners, tmp_path):
    nativelang.train(learners, native="German", max_per_author=1, out=tmp_path / "model")
    assert "decide anything about a person" in (tmp_path / "model/README.md").read_text("utf-8")


def test_a_variety_in_the_extra_data_counts_as_the_datas_language(essays, tmp_path):
    rows = ("x", "Swiss German", "Other words"), ("y", "Mandarin", "More words")
    extra = choose_extra([load(table(tmp_path, *rows, name="extra.csv"))], [], load(essays), load(essays), 0)
    assert extra.labelled["label"][:] == ["German", "Mandarin"]
