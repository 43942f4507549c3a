"""The models that are built on first use, from a loopback server or from a copy."""

import io
import json
import shutil
import subprocess
import sys

import pytest
from support import corpora
from support.corpus_site import corpus_site
from support.fixtures import write_csv

import nativelang
from nativelang import Identifier, InputError
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.model_cards.push import pack, require_rights
from nativelang.ready.catalog import is_built, place_of

TEXT = corpora.essay("French", 999)


@pytest.fixture(autouse=True)
def asked(tmp_path, monkeypatch, few_imitations):
    """The paths asked of a site that stands in for both corpora's, and has only FCE."""
    site = tmp_path / "site"
    shutil.make_archive(site / "fce", "gztar", corpora.write_fce_bea(tmp_path / "release"))

    monkeypatch.setenv("COLUMNS", "1000")
    monkeypatch.chdir(tmp_path)
    with corpus_site(site, monkeypatch) as paths:
        yield paths


@pytest.mark.parametrize(
    "words",
    [
        ("predict", "fce", "--text", TEXT),
        ("evaluate", "fce", "fce:release", "--out", "results"),
        ("serve", "fce"),
        ("models", "--build", "fce:release"),
    ],
    ids=lambda words: words[0],
)
def test_without_the_licence_one_line_gives_the_terms_and_the_ways_forward(words, cli, asked):
    refused = cli(*words)
    assert (refused.code, refused.err.count("\n"), asked, is_built("fce")) == (2, 1, [], False)
    assert all(part in refused.err for part in ("non-commercial", "--accept-licence", "--build fce:PATH"))


def test_a_ready_model_masks_even_if_it_was_built_without(asked):
    model = Identifier.from_pretrained("fce", accept_licence=True)
    assert json.loads((place_of("fce") / "nativelang.json").read_text())["preprocessing"]["mask"]
    model.masking(False).save_pretrained(place_of("fce"), overwrite=True)
    tokyo, madrid = Identifier.from_pretrained("fce").predict(
        [f"{TEXT} I like {city}." for city in ("Tokyo", "Madrid")]
    )
    assert (
        tokyo.probabilities == madrid.probabilities and Identifier.from_pretrained("fce").preprocessing.mask
    )


def test_the_first_use_builds_it_and_later_ones_need_no_flag(cli, asked):
    first = cli("predict", "fce", "--accept-licence", "--text", TEXT)
    assert json.loads(first.out)["status"] == "ok"
    assert "only a small part of the corpus" in first.err
    later = cli("predict", "fce", "--text", TEXT)
    assert (later.out, "Building" in later.err, asked) == (first.out, False, ["/fce.tar.gz"])
    assert "built from 18 texts" in cli("models").out
    with pytest.raises(InputError, match="restricted licence: FCE"):
        require_rights(pack(place_of("fce"), "someone/fce").corpora, confirmed=False)


def test_it_learns_from_the_imitations_too():
    extra = Identifier.from_pretrained("fce", accept_licence=True).training["extra"]
    assert (extra["corpora"], extra["texts"]) == (["imitated"], 18)


def test_python_accepts_the_licence_with_a_keyword():
    with pytest.raises(InputError, match="accept_licence=True"):
        Identifier.from_pretrained("fce")
    with pytest.raises(InputError, match="All 3 texts"):  # the model is built, from these very texts
        nativelang.evaluate("fce", "fce:release", accept_licence=True)
    assert Identifier.from_pretrained("fce").labels == ["French", "German", "Spanish"]


@pytest.mark.parametrize(("typed", "code"), [("y\n", 0), ("\n", 2), ("", 2)])
def test_a_terminal_is_asked(typed, code, cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", type("Terminal", (io.StringIO,), {"isatty": lambda _: True})(typed))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    outcome = cli("predict", "fce", "--text", TEXT)
    assert "Do you accept it?" in outcome.err
    assert (outcome.code, is_built("fce")) == (code, code == 0)


def test_a_table_of_pelic_will_do_and_its_rare_l1s_are_dropped(cli, tmp_path, asked):
    rows = synthetic_rows(writers=20, texts=1, sentences=9, labels=["French", "German", "Russian"])
    write_csv(tmp_path / "part.csv", [{"text": row["text"], "L1": row["label"]} for row in rows[1:]])
    assert cli("models", "--build", "pelic:part.csv", "--accept-licence").code == 0
    model = Identifier.from_pretrained("pelic")
    assert (len(model.labels), model.training["corpora"], asked) == (2, ["pelic", "imitated"], [])
    said = f"{model.training['held_out_accuracy']:.2f} on held-out texts, whose writers are unknown"
    assert said in cli("models").out


def test_a_failed_download_leaves_no_model_and_says_how_to_give_a_copy(cli):
    failed = cli("predict", "pelic", "--accept-licence", "--text", TEXT)
    assert (failed.code, place_of("pelic").exists()) == (2, False)
    assert "nativelang models --build pelic:PATH" in failed.err


def test_a_damaged_model_is_listed_as_such_and_can_be_built_again(cli):
    Identifier.from_pretrained("fce", accept_licence=True)
    (place_of("fce") / "model.safetensors").write_bytes(b"")
    assert "--build fce" in cli("predict", "fce", "--text", TEXT).err
    assert "is damaged" in cli("models").out
    assert cli("models", "--build", "fce:release", "--accept-licence").code == 0
    assert cli("predict", "fce", "--text", TEXT).code == 0


def test_a_folder_of_the_same_name_wins(cli, ngram_model, tmp_path):
    shutil.copytree(ngram_model, tmp_path / "europarl")
    assert len(Identifier.from_pretrained("europarl").labels) == 5
    assert "europarl (here, the folder of that name is used instead)" in cli("models").out
    (tmp_path / "fce").mkdir()
    with pytest.raises(InputError, match="hides the ready model"):
        Identifier.from_pretrained("fce", accept_licence=True)


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (("models", "--build", "fse"), "Did you mean 'fce'"),
        (("models", "--build", "europarl"), "--out DIR"),
        (("models", "--out", "somewhere"), "Add --build"),
        (("predict", "europal", "--text", TEXT), "The ready models are learner, fce, pelic, europarl"),
    ],
)
def test_a_mistake_gets_its_remedy(words, remedy, cli):
    outcome = cli(*words)
    assert outcome.code == 2 and remedy in outcome.err


def test_two_processes_that_start_together_build_it_once(asked, few_imitations):
    code = "from pathlib import Path; from nativelang.dataset_scripts.corpora.catalog import CORPORA;"
    code += f"vars(CORPORA['imitated'])['folder'] = Path({str(few_imitations)!r});"
    code += "import sys; from nativelang.cli.main import main; sys.exit(main(sys.argv[1:]))"
    command = [sys.executable, "-c", code, "predict", "fce", "--accept-licence", "--text", TEXT]
    both = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in "ab"
    ]
    outs, errs = zip(*(process.communicate(timeout=300) for process in both), strict=True)
    assert [process.returncode for process in both] == [0, 0], errs
    assert (outs[0], "".join(errs).count("Building the model"), len(asked)) == (outs[1], 1, 1)
