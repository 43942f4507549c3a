"""`markers` on synthetic writers, whose habits are known."""

import json
import random
import re
import zlib
from dataclasses import astuple
from itertools import combinations

import numpy as np
import openpyxl
import pytest
from scipy.sparse import csc_matrix
from scipy.stats import hypergeom
from support.fixtures import write_csv

from nativelang import InputError
from nativelang.analysis.marker_features import FeatureFinder, Speller
from nativelang.analysis.markers import find_markers
from nativelang.analysis.options import MarkerOptions
from nativelang.analysis.statistics import Regression, rank_tests
from nativelang.core.documents import from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows


def alike(writers=20, seed=0):
    """Writers of three L1s who all write in the same way, one text each."""
    rows = synthetic_rows(writers=3 * writers, texts=1, sentences=14, labels=["none"], seed=seed)
    return [row | {"label": ("Dutch", "Greek", "Polish")[number % 3]} for number, row in enumerate(rows)]


def changed(rows, label, change):
    return [row | {"text": change(row["text"])} if row["label"] == label else row for row in rows]


def markers(rows, **options):
    return find_markers(from_rows(rows), MarkerOptions(**options))[0]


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
    assert marker.ratio_interval[0] < marker.ratio < marker.ratio_interval[1] < 1
    own, others = (
        np.array([1000 * row["text"].split().count("the") / len(row["text"].split()) for row in rows])[side]
        for side in (np.arange(60) % 3 == 2, np.arange(60) % 3 != 2)
    )
    assert (marker.kind, marker.direction) == ("grammar", "underuse") and marker.q < 0.01
    assert (marker.raw.rate, marker.raw.other_rate) == pytest.approx((own.mean(), others.mean()))
    assert marker.raw.effect == pytest.approx(np.sign(own[:, None] - others).mean())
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


def in_courses(column="course", writers=30):
    """Most Greeks, and a few of the others, take a course whose task calls for certain words."""
    rows = alike(writers)
    for number, row in enumerate(rows):
        asked = (number % 30 < 24) == (row["label"] == "Greek")
        row.update({column: ["Law", "Art"][asked], "text": row["text"] + " She did it herself." * asked})
    return rows


@pytest.fixture
def run(cli, tmp_path):
    def stored(rows, *flags):
        table, out = write_csv(tmp_path / "essays.csv", rows), tmp_path / "out"
        outcome = cli("markers", table, "--out", out, "--overwrite", *flags)
        assert outcome.code == 0, outcome.err
        result = json.loads((out / "markers.json").read_text("utf-8"))
        return result | {"found": {(one["label"], one["feature"]): one for one in result["found"]}}

    return stored


def test_what_the_prompt_explains_is_no_marker():
    rows = in_courses("prompt")
    assert not found(rows)
    assert ("Greek", "herself") in found(rows, ignore=["prompt"])
    with pytest.raises(InputError, match="gives no domain"):
        found(rows, within=["domain"])


def test_a_course_is_not_mistaken_for_an_l1_and_a_true_marker_survives(run):
    origins = {"Dutch": "Netherlands", "Greek": "Greece", "Polish": "Poland"}
    rows = changed(
        in_courses("Course"), "Greek", lambda text: text + " Whilst." * (1 + 2 * ("herself" in text))
    )
    for number, row in enumerate(rows):
        row.update(country=origins[row["label"]], room=number // 3 % 2, text=row["text"] + " Whilst.")
    result = run(rows)
    assert result["adjusted_for"] == ["Course"] and "goes with Course" in result["warnings"][0]
    assert not [name for _, name in result["found"] if "herself" in name]
    assert result["found"]["Greek", "whilst"]["direction"] == "overuse"
    ignoring = run(rows, "--ignore", "course", "--within", "Room")
    assert ignoring["adjusted_for"] == ["room"] and ("Greek", "herself") in ignoring["found"]


def test_an_l1_that_has_a_course_to_itself_is_said_to_be_untestable(run):
    rows = changed(alike(), "Greek", lambda text: text + " She did it herself.")
    result = run([row | {"course": "Art" * (row["label"] == "Greek")} for row in rows])
    assert not result["found"] and list(result["writers"]) == ["Dutch", "Polish"]
    assert re.search("Greek writers .* course .* could not be tested", result["warnings"][-1])


def test_a_file_for_each_l1_is_no_confound_if_it_is_named_after_the_language(run, tmp_path):
    rows = changed(alike(8), "Greek", lambda text: text + " Whilst.")
    assert ("Greek", "whilst") in found([row | {"corpus": row["label"].lower()} for row in rows])
    (tmp_path / "own.tsv").write_text("Greek\tzebra\terror", "utf-8")
    apart = [row | {"corpus": f"batch {number % 3}"} for number, row in enumerate(rows)]
    assert not run(apart, "--patterns", tmp_path / "own.tsv")["writers"]


def test_writers_who_take_several_courses_are_adjusted_for_each():
    chance, rows = random.Random(0), []
    for number, row in enumerate(synthetic_rows(writers=120, texts=3, sentences=4, labels=["none"])):
        greek = zlib.crc32(row["author"].encode()) % 2
        asked = chance.random() < (0.6 if greek else 0.15)
        text = f"{row['text']} {number}" + " She did it herself." * asked
        rows.append(row | {"label": ["Dutch", "Greek"][greek], "domain": str(asked), "text": text})
    assert not found(rows) and ("Greek", "herself") in found(rows, ignore=["domain"])


def test_a_reference_group_keeps_one_l1s_omission_from_being_anothers_overuse():
    rows = changed(alike(40), "Polish", lambda text: text.replace(" the ", " "))
    assert found(rows)["Greek", "the"].direction == "overuse"
    result = markers(rows, reference=["nl"])
    assert result.others == {"Greek": {"Dutch": 40}, "Polish": {"Dutch": 40}}
    assert {marker.label for marker in result.found} == {"Polish"}
    with pytest.raises(InputError, match="Did you mean 'Dutch'"):
        markers(rows, reference=["Duch"])


def test_own_patterns_are_tested_and_every_line_is_given(run, tmp_path):
    rows = changed(
        alike(),
        "Greek",
        lambda text: f"It depends of us. {text} We depend of course on it, and depend of <b>.",
    )
    patterns = [
        ("Greek,Polish,Thai", r"\bdepends? of\b", "error", "it depends of you", "A calque.", "", "of course"),
        ("Dutch", "zebra", "overuse"),
    ]
    (tmp_path / "own.tsv").write_text("\n".join(map("\t".join, patterns)), "utf-8")
    result = run(rows, "--patterns", tmp_path / "own.tsv")
    marker = result["found"]["Greek", r"\bdepends? of\b unless of course"]
    assert (marker["kind"], marker["direction"], marker["writers"]) == ("pattern", "overuse", 20)
    assert [one["label"] for one in result["patterns"]] == ["Greek", "Polish"]
    assert "match no text: zebra" in result["warnings"][0] and "not tested: Thai" in result["warnings"][1]
    kinds = [one["kind"] for (label, _), one in result["found"].items() if label == "Greek"]
    assert list(dict.fromkeys(kinds)) == ["pattern", "grammar", "punctuation", "topic"]
    lines = (tmp_path / "out" / marker["concordance"]).read_text("utf-8")
    greek = " ".join(row["text"] for row in rows if row["label"] == "Greek")
    assert lines.count("<b>depend") == len(re.findall("depends? of (?!course)", greek)) >= 40
    assert lines.count("<b>depend of</b> &lt;b&gt;") == 20
    assert "A calque." in (tmp_path / "out" / "markers.html").read_text("utf-8")
    assert not run(alike(5))["found"] and not list((tmp_path / "out" / "concordances").iterdir())


def test_small_l1s_missing_authors_and_other_languages_are_warned_of():
    rows = [
        row | {"author": None, "prompt": None, "text": f"Der Hund schläft heute {row['id']}."}
        for row in alike(5)
    ]
    result = markers([*rows, rows[0] | {"label": "Thai", "text": "Guten Morgen."}])
    assert list(result.writers) == ["Dutch", "Greek", "Polish"]
    for warning, part in zip(result.warnings, ["no author", "test Thai", "not tested"], strict=True):
        assert part in warning
    with pytest.raises(InputError, match="lower --min-writers"):
        markers(alike(2))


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


def p_value(rates, members):
    return rank_tests(csc_matrix(rates), [Regression(np.ones((len(members), 1)), members, ~members)])[0, 0]


@pytest.mark.parametrize(("users", "inside"), [(5, 3), (5, 5), (12, 6), (100, 20)])
def test_p_values_of_rare_features_are_near_the_exact_ones(users, inside):
    members, rates = np.arange(1000) < 50, np.zeros((1000, 1))
    rates[50 - inside : 50 - inside + users] = 1
    p = p_value(rates, members)
    exact = hypergeom.sf(inside - 1, 1000, users, 50)
    assert exact < p < 10 * exact


def test_a_tiny_sample_is_not_surer_than_its_permutations_allow():
    sides = [np.isin(range(8), chosen) for chosen in combinations(range(8), 4)]
    p = np.array([p_value(np.arange(8.0)[:, None], members) for members in sides])
    assert all(np.mean(p <= level) <= level for level in (0.01, 0.05, 0.1)) and p.min() < 0.1


def test_p_values_hold_where_two_columns_cause_the_differences():
    chance = np.random.default_rng(0)
    course, level = chance.integers(8, size=400), chance.integers(3, size=400)
    members = chance.random(400) < 0.03 + 0.5 * (course < 2) + 0.1 * level
    means = chance.gamma(0.5, 0.3, (8, 3000))[course] * (1 + level[:, None])
    regression = Regression(np.hstack([np.eye(8)[course], np.eye(3)[level]]), members, ~members)
    [p] = rank_tests(csc_matrix(chance.poisson(means)), [regression])
    assert 0.01 < np.mean(p < 0.05) < 0.06 and np.mean(p < 0.002) < 0.004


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
