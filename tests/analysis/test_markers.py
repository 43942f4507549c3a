"""`markers` on synthetic writers, whose habits are known."""

import json
import random
import re
from dataclasses import astuple
from itertools import combinations

import numpy as np
import openpyxl
import pytest
from scipy.stats import hypergeom
from support.fixtures import write_csv

from nativelang import InputError
from nativelang.analysis.marker_features import FeatureFinder, Speller
from nativelang.analysis.markers import find_markers
from nativelang.analysis.statistics import RankTest
from nativelang.analysis.writers import MarkerOptions
from nativelang.core.documents import from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows


def alike(writers=20, seed=0):
    """Writers of three L1s who all write in the same way, one text each."""
    rows = synthetic_rows(writers=3 * writers, texts=1, sentences=14, labels=["none"], seed=seed)
    return [row | {"label": ("Dutch", "Greek", "Polish")[number % 3]} for number, row in enumerate(rows)]


def changed(rows, label, change):
    return [row | {"text": change(row["text"])} if row["label"] == label else row for row in rows]


def markers(rows, **options):
    return find_markers(from_rows(rows), MarkerOptions(**options))


def found(rows, **options):
    return {(marker.label, marker.feature): marker for marker in markers(rows, **options).found}


def test_a_planted_omission_of_articles_is_found_with_its_figures():
    chance = random.Random(0)
    rows = changed(
        alike(), "Polish", lambda text: re.sub(r"\b(the|a) ", lambda m: chance.choice(["", m[0]]), text)
    )
    all_found = found(rows)
    assert all_found["Polish", "[articles]"].direction == "underuse"
    marker = all_found["Polish", "the"]
    own, others = (
        np.array([1000 * row["text"].split().count("the") / len(row["text"].split()) for row in rows])[side]
        for side in (np.arange(60) % 3 == 2, np.arange(60) % 3 != 2)
    )
    assert (marker.kind, marker.direction) == ("grammar", "underuse") and marker.q < 0.01
    assert (marker.rate, marker.other_rate) == pytest.approx((own.mean(), others.mean()))
    assert marker.effect == pytest.approx(np.sign(own[:, None] - others).mean())
    assert (marker.writers, marker.other_writers) == (np.count_nonzero(own), np.count_nonzero(others))
    texts = {row["id"]: row["text"] for row in rows}
    assert len({example.id for example in marker.examples}) == 3
    for id, label, before, match, after in map(astuple, marker.examples):
        assert (label, match) == ("Polish", "the") and (before + match + after).strip("…") in texts[id]


def test_one_prolific_writers_quirk_is_ignored_though_it_would_pass_as_many_writers():
    # Five others use the word once, so that it is tested.
    rows = [row | {"text": row["text"] + " Whilst." * (number < 5)} for number, row in enumerate(alike())]
    quirky = [
        row
        | {
            "id": f"extra-{number}",
            "label": "Greek",
            "text": row["text"].replace(" and ", " whilst ") + " Whilst.",
        }
        for number, row in enumerate(alike(seed=1))
    ]
    assert not found(rows + [row | {"author": "prolific"} for row in quirky])
    assert ("Greek", "whilst") in found(rows + quirky)


def test_copies_of_one_text_are_not_many_writers():
    rows = alike()
    copy = rows[0] | {"text": rows[0]["text"] + " Whilst."}
    result = markers(rows + [copy | {"author": f"copy {number}"} for number in range(30)])
    assert not result.found and "29 text(s) were empty or copies" in result.warnings[0]


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_found_under_shuffled_labels(learners, seed):
    rows = learners.to_list()
    own = {row["author"]: row["label"] for row in rows}
    dealt = dict(zip(own, random.Random(seed).sample(list(own.values()), len(own)), strict=True))
    assert not found([row | {"label": dealt[row["author"]]} for row in rows])


def test_each_planted_error_is_filed_under_its_kind():
    all_found = found(changed(synthetic_rows(writers=20, texts=2), "German", lambda text: text + " We ski."))
    expected = {
        ("Russian", "[articles]"): "grammar",
        ("Spanish", "[sentence start] is"): "grammar",
        ("Japanese", "rearry"): "spelling",
        ("French", "[space before ! ? : or ;]"): "punctuation",
        ("German", ", that"): "punctuation",
        ("German", "ski"): "topic",
    }
    assert {key: all_found[key].kind for key in expected} == expected
    assert all_found["German", "we ski"].follows_from == "ski"


def test_writing_more_is_no_marker():
    chance = random.Random(0)
    rare = ["whilst", "hence", "amid", "lest", "thus", "via", "unto"]

    def text(words):
        return " ".join(
            chance.choice(rare) if chance.random() < 0.01 else chance.choice(["so", "we", "it", "do"])
            for _ in range(words)
        )

    lengths = {"Dutch": [30] * 45 + [400] * 5, "Greek": [30] * 5 + [400] * 45}
    rows = [{"label": label, "text": text(size)} for label, sizes in lengths.items() for size in sizes]
    assert not found([row | {"id": str(n), "author": str(n), "corpus": "c"} for n, row in enumerate(rows)])


def test_within_prompt_removes_what_the_prompt_explains():
    rows = alike(writers=30)
    for number, row in enumerate(rows):
        asked = (number % 30 < 24) == (row["label"] == "Greek")
        row.update(prompt=str(asked), text=row["text"] + " She did it herself." * asked)
    assert ("Greek", "herself") in found(rows)
    assert not found(rows, within=["prompt"])
    with pytest.raises(InputError, match="gives no domain"):
        found(rows, within=["domain"])


def test_small_l1s_missing_authors_and_other_languages_are_warned_of():
    rows = [row | {"author": None, "text": f"Der Hund schläft heute {row['id']}."} for row in alike(5)]
    result = markers([*rows, rows[0] | {"label": "Thai", "text": "Guten Morgen."}])
    assert list(result.writers) == ["Dutch", "Greek", "Polish"]
    for warning, part in zip(result.warnings, ["no author", "test Thai", "not tested"], strict=True):
        assert part in warning
    with pytest.raises(InputError, match="lower --min-writers"):
        markers(alike(2))


def test_any_column_can_be_controlled_for(cli, tmp_path):
    rows = alike(writers=30)
    for number, row in enumerate(rows):
        asked = (number % 30 < 24) == (row["label"] == "Greek")
        row.update(Course=str(asked), text=row["text"] + " She did it herself." * asked)
    table, out = write_csv(tmp_path / "essays.csv", rows), tmp_path / "markers"
    assert "Greek: 0 marker" in cli("markers", table, "--within", "Course", "--out", out).out
    assert "matched on amount of text and Course" in (out / "markers.html").read_text("utf-8")
    assert "Greek: 0 marker" not in cli("markers", table, "--out", out, "--overwrite").out


def test_another_languages_function_words_are_grammar_and_its_spelling_is_not_tested(cli, tmp_path):
    def row(number, label, more):
        text = f"Yo soy *FIRST_NAME* y vivo en la casa {number} con mi madre.{more}"
        return {"id": str(number), "text": text, "label": label, "author": f"s{number}", "corpus": "c"}

    rows = [row(n, "English", " Me llamo *FIRST_NAME*, pero a veces no.") for n in range(15)]
    rows += [row(n, "Chinese", " Me gusta la casa de mi padre.") for n in range(15, 30)]
    kinds = {feature: marker.kind for (label, feature), marker in found(rows).items() if label == "English"}
    assert (kinds["pero"], kinds["a"], kinds["llamo"], kinds["gusta"]) == ("grammar",) * 2 + ("topic",) * 2
    assert not [name for name in kinds if re.search(r"\*|name|articles", name)]
    outcome = cli("markers", write_csv(tmp_path / "es.csv", rows), "--out", tmp_path / "out")
    assert "45 placeholder(s), such as *FIRST_NAME*" in outcome.err
    assert "Spelling <small>not tested" in (tmp_path / "out" / "markers.html").read_text("utf-8")
    unlisted = [row | {"text": f"Minä asun talossa {row['author']}."} for row in rows]
    assert markers(unlisted).untested == ["grammar", "spelling"]


@pytest.mark.parametrize("hidden", ["*CITY*", "ANON_NAME_0", "[Last Name]", "<name>", "@PERSON1", "Stadt X"])
def test_a_placeholder_is_no_feature(hidden):
    def features(word):
        return [feature for feature, _, _ in FeatureFinder([], "English")(f"I met {word} in the park.")]

    assert features(hidden) == features("7")


def test_an_elided_word_is_a_function_word():
    names = {feature[:2] for feature, _, _ in FeatureFinder([], "French")("C’est l'homme")}
    assert names >= {("grammar", "l'"), ("grammar", "c'est"), ("topic", "homme")}


@pytest.mark.parametrize(("users", "inside"), [(5, 3), (5, 5), (12, 6), (100, 20)])
def test_p_values_of_rare_features_are_near_the_exact_ones(users, inside):
    members, rates = np.arange(1000) < 50, np.zeros((1000, 1))
    rates[50 - inside : 50 - inside + users] = 1
    [p], _ = RankTest(rates, np.zeros(1000, dtype=int))(members)
    exact = hypergeom.sf(inside - 1, 1000, users, 50)
    assert exact < p < 10 * exact


def test_a_tiny_sample_is_not_surer_than_its_permutations_allow():
    test = RankTest(np.arange(10.0)[:, None], np.zeros(10, dtype=int))
    p = np.array([test(np.isin(range(10), chosen))[0][0] for chosen in combinations(range(10), 5)])
    assert all(np.mean(p <= level) <= level for level in (0.002, 0.01, 0.05)) and p.min() < 0.05


def test_slips_are_named():
    speller = Speller(["which rich really probably accommodation because mentioned their in fact"])
    assert {
        word: speller.slip(word) for word in ("wich", "probabry", "accomodation", "thier", "infact", "dont")
    } == {
        "wich": "consonant left out",
        "probabry": "r written for l",
        "accomodation": "double letter written single",
        "thier": "two letters swapped",
        "infact": "two words written as one",
        "dont": "apostrophe left out",
    }


def test_names_capitals_and_contractions_are_not_misspellings():
    def spelling(text):
        occurrences = FeatureFinder([text], "English")(text)
        return {text[start:end] for feature, start, end in occurrences if feature.kind == "spelling"}

    assert spelling("İ can’t meet Wojtek, and won't. Zbyszek and i speak english becouse") == {
        "i",
        "english",
        "becouse",
    }
    assert spelling("I DON'T SPEAK ENGLISH BECOUSE") == {"BECOUSE"}


def test_grammar_is_read_in_context():
    text = "I hope for a visit to the U.S. We won, and won't need informations."
    names = {
        feature.name for feature, _, _ in FeatureFinder([text], "English")(text) if feature.kind == "grammar"
    }
    assert names >= {"I [plain verb]", "a [singular noun]", "won't", "[uncountable noun in the plural]"}
    assert not names & {"s", "won"}


def test_the_command_writes_a_page_a_workbook_and_json_with_text_as_text(cli, tmp_path):
    rows = changed(alike(), "Polish", lambda text: "=<script> " + text.replace(" the ", " "))
    table, out = write_csv(tmp_path / "essays.csv", rows), tmp_path / "markers"
    outcome = cli("markers", table, "--out", out)
    assert outcome.code == 0 and re.search(r"Polish: .*\n.*\n  underuse .*\bthe\b", outcome.out)
    page = (out / "markers.html").read_text("utf-8")
    assert "▼ [articles]" in page and "<script" not in page and "&lt;" in page
    book = openpyxl.load_workbook(out / "markers.xlsx")
    assert book.sheetnames == ["Grammar", "Spelling", "Punctuation", "Topic words and vocabulary", "About"]
    assert {cell.data_type for row in book["Punctuation"] for cell in row if cell.value == "="} == {"s"}
    stored = json.loads((out / "markers.json").read_text("utf-8"))
    assert len(stored["found"]) == sum(sheet.max_row - 1 for sheet in book.worksheets[:-1])
    again = cli("markers", table, "--out", out)
    assert again.code == 2 and "--overwrite" in again.err
    assert cli("markers", table, "--out", tmp_path / "other", "--fdr", "5").code == 2
