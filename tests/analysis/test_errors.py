"""`errors` on synthetic annotation, in each format that it reads."""

import json
import random

import numpy as np
import openpyxl
import pytest
from support.corpora import fce_script, write
from support.fixtures import write_csv

from nativelang.analysis.error_annotations import read_m2
from nativelang.analysis.statistics import Regression

LABELS = ("Russian", "French", "German")


def writers(count=36):
    """Each writer's number, L1 and number of missing articles, of which Russians have the most."""
    chance = random.Random(0)
    return [(n, LABELS[n % 3], chance.randint(0, 2) + 4 * (n % 3 == 0)) for n in range(count)]


def m2_sentences(number, missing):
    edit = "A {}|||{}|||{}|||REQUIRED|||-NONE-|||0\n".format
    return [
        *[f"S I saw =<b>dog</b> there .\n{edit('2 2', 'M:DET', 'a')}\n"] * missing,
        *[f"S I saw dogs there .\n{edit('-1 -1', 'noop', '-NONE-')}\n"] * (6 - missing),
        f"S Pupil {number} go home .\n{edit('2 3', 'R:VERB:SVA', 'goes')}\n",
    ]


def write_m2(folder, people, layout="files"):
    rows = []
    for number, label, missing, *cells in people:
        sentences, row = m2_sentences(number, missing), {"Student": f"s{number}", "L1": label} | dict(cells)
        if layout == "files":
            write(folder / f"essay{number}.m2", "".join(sentences))
            rows.insert(0, row | {"Essay": f"essay{number}"})
        else:
            rows += [row | {"sentences": 7}] if layout == "counted" else [row] * 7
    if layout != "files":
        write(folder / "all.m2", "".join("".join(m2_sentences(n, missing)) for n, _, missing in people))
    write_csv(folder / "writers.csv", rows)
    return folder


def write_xml(folder, people):
    for number, label, missing in people:
        first = 'I saw <NS type="MD"><c>a</c></NS> dog. ' * missing + "I saw dogs. " * (6 - missing)
        second = f'{number} <NS type="AGV"><i><NS type="S"><i>goo</i><c>go</c></NS></i><c>goes</c></NS> home.'
        script = fce_script(f"TR{number}*0100*2000*01", label, first, second)
        write(folder / "0100_2000_6" / f"doc{number}.xml", script)
    return f"fce:{folder}"


def write_bea(folder, people):
    lines = {"train": [], "test": []}
    for number, label, missing in people:
        edits = [[11 * at + 6, 11 * at + 6, "a", "MD"] for at in range(missing)] + [[66, 67, None, "CE"]]
        text = "I saw dog. " * 6 + f"{number} goo home."
        answer = {"id": f"TR{number}", "l1": label, "text": text, "edits": [[0, edits]]}
        lines["test" if number < 6 else "train"].append(json.dumps(answer))
    for split, content in lines.items():
        write(folder / f"fce.{split}.json", "\n".join(content))
    return f"fce:{folder}"


@pytest.fixture
def errors(cli, tmp_path):
    def run(*data):
        outcome = cli("errors", *data, "--out", tmp_path / "out", "--overwrite")
        assert outcome.code == 0, outcome.err
        rows = json.loads((tmp_path / "out" / "errors.json").read_text("utf-8"))
        return {(row["label"], row["code"]): row for row in rows}

    return run


@pytest.mark.parametrize("layout", ["xml", "bea", "files", "counted", "sentences"])
def test_every_format_gives_the_planted_error_with_its_figures(errors, tmp_path, layout):
    people, fce = writers(), {"xml": write_xml, "bea": write_bea}.get(layout)
    found = errors(fce(tmp_path / "in", people) if fce else write_m2(tmp_path / "in", people, layout))
    row, words = found["Russian", "MD" if fce else "M:DET"], 21 if fce else 28
    own, others = ([n for _, label, n in people if (label == "Russian") == side] for side in (True, False))
    assert row["name"].startswith("missing article") and row["direction"] == "more"
    assert (row["count"], row["writers"]) == (sum(own), 12)
    assert row["rate"] == pytest.approx(1000 * np.mean(own) / words)
    assert row["ratio"] == pytest.approx(np.mean(own) / np.mean(others))
    assert 1 < row["ratio_interval"][0] < row["ratio"] < row["ratio_interval"][1]
    [example] = row["examples"]
    assert (example["wrong"], example["right"], example["writers"]) == ("", "a", 12)
    assert example["before"].endswith("I saw ") and "dog" in example["after"]
    assert not any(other["direction"] for other in found.values() if other["code"] != row["code"])


def test_an_error_inside_another_counts_too_and_the_licence_is_named(errors, tmp_path):
    found = errors(write_xml(tmp_path / "in", writers()), "--data-config", "answers")
    pairs = {code: found["French", code]["examples"][0] for code in ("S", "AGV")}
    assert [(pair["wrong"], pair["right"]) for pair in pairs.values()] == [("goo", "go"), ("goo", "goes")]
    assert "non-commercial" in (tmp_path / "out" / "errors.html").read_text("utf-8")
    about = openpyxl.load_workbook(tmp_path / "out" / "errors.xlsx")["About"]
    assert any("non-commercial" in note for [note] in about.values)


def test_an_example_is_one_whole_sentence_with_all_its_corrections(errors, tmp_path):
    marked = (
        'It rained. Long before the summer holidays began, we <NS type="TV"><i>go</i><c>went</c></NS> to '
        '<NS type="MD"><c>the</c></NS> sea<NS type="RP"><i>. Because</i><c>because</c></NS> he '
        '<NS type="AGV"><i><NS type="S"><i>hav</i><c>have</c></NS></i><c>has</c></NS> a boat. It sank.'
    )
    for number in range(12):
        script = fce_script(f"TR{number}*0100*2000*01", LABELS[number % 2], marked, f"Pupil {number}.")
        write(tmp_path / "in" / "0100_2000_6" / f"doc{number}.xml", script)
    found = errors(f"fce:{tmp_path / 'in'}")
    for code in ("TV", "MD", "RP", "AGV", "S"):
        [example] = found["French", code]["examples"]
        assert "".join(corrected for _, corrected, _ in example["parts"]) == (
            "Long before the summer holidays began, we went to the sea because he has a boat."
        )
        assert sum(is_example for _, _, is_example in example["parts"]) == 1
    page = (tmp_path / "out" / "errors.html").read_text("utf-8")
    assert "wrong tense" in page.partition("Their commonest errors")[2]


@pytest.mark.parametrize("header", ["Level", "Course"])
def test_an_l1_is_not_blamed_for_its_writers_level(errors, tmp_path, header):
    people = []
    for number in range(90):
        weak = (number % 30 < 24) == (number % 3 == 0)
        mark = (10 if weak else 30) + number % 7  # marks, which must be put in bands
        cell = mark if header == "Level" else weak
        people.append((number, LABELS[number % 3], 5 if weak else 1, (header, cell)))
    folder = write_m2(tmp_path / "in", people)
    if header == "Course":
        assert errors(folder, "--ignore", "Course")["Russian", "M:DET"]["direction"] == "more"
        assert "no proficiency" in (tmp_path / "out" / "errors.html").read_text("utf-8")
    row = errors(folder)["Russian", "M:DET"]
    assert row["raw"]["ratio_interval"][0] > 1.5
    assert row["direction"] is None and row["ratio"] == pytest.approx(1, abs=0.1)


def test_text_stays_text_and_a_result_is_not_replaced_unasked(errors, cli, tmp_path):
    errors(write_m2(tmp_path / "in", writers()))
    page = (tmp_path / "out" / "errors.html").read_text("utf-8")
    assert "<ins>a </ins></span>=&lt;b&gt;dog" in page and "<del>go</del><ins>goes</ins>" in page
    assert "M:DET" not in page
    again = cli("errors", tmp_path / "in", "--out", tmp_path / "out")
    assert again.code == 2 and "--overwrite" in again.err


def test_only_a_sentences_first_annotator_counts(tmp_path):
    lines = ["S He go to to school", "A 1 2|||SVA|||goes||went|||REQUIRED|||-NONE-|||1"]
    lines += ["A 3 4|||U:PREP||||||REQUIRED|||-NONE-|||1", "A 1 2|||Vt|||went|||REQUIRED|||-NONE-|||2"]
    (tmp_path / "a.m2").write_text("\r\n".join(lines), "utf-8-sig")
    [(_, edits)] = read_m2(tmp_path / "a.m2")
    assert [(e.passage[e.start : e.end], e.right) for e in edits] == [("go ", "goes"), ("to ", "")]


@pytest.mark.parametrize(
    ("change", "flags", "said"),
    [
        (lambda folder: (folder / "writers.csv").unlink(), [], "need one table"),
        (lambda folder: write(folder / "late.m2", "S Hello .\n"), [], "none names late.m2"),
        (lambda folder: write(folder / "essay1.m2", "S Hello .\nHello\n"), [], "essay1.m2, line 2"),
        (lambda folder: write(folder / "essay1.m2", "S Hi\nA 3 4|||X|||a|||R|||-|||0"), [], "outside its"),
        (lambda folder: [file.unlink() for file in folder.glob("*.m2")], [], "use `markers`"),
        (lambda folder: None, ["--first-words", 5], "part the texts from their errors"),
    ],
)
def test_a_mistake_is_named(cli, tmp_path, change, flags, said):
    change(write_m2(tmp_path / "in", writers(6)))
    outcome = cli("errors", tmp_path / "in", "--out", tmp_path / "out", *flags)
    assert outcome.code == 2 and said in outcome.err


def test_the_intervals_hold_the_true_rate_and_ratio_95_times_in_100():
    chance, members = np.random.default_rng(0), np.arange(300) < 60
    strata = (chance.random(300) < np.where(members, 0.8, 0.3)).astype(int)
    means = (2 + 4 * strata) * np.where(members, 1.5, 1)
    rates = chance.poisson(means * chance.gamma(2, 0.5, (1000, 300))).astype(float)
    regression = Regression(np.eye(2)[strata], members, ~members)
    low, high = np.transpose([regression.compare(one).ratio_interval for one in rates])
    assert 0.93 < np.mean((low < 1.5) & (high > 1.5)) < 0.97
    raw = Regression(np.ones((300, 1)), members, ~members)
    low, high = np.transpose([raw.compare(one).rate_interval for one in rates])
    assert 0.93 < np.mean((low < means[members].mean()) & (high > means[members].mean())) < 0.98
    no_effect = chance.poisson((2 + 4 * strata), (1000, 300)).astype(float)
    low, high = np.transpose([regression.compare(one).effect_interval for one in no_effect])
    assert 0.93 < np.mean((low < 0) & (high > 0)) < 0.97
