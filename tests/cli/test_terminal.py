"""What a person is shown of the answers of the model learner."""

import json
import re
import shlex
import sys
import warnings
from pathlib import Path

import openpyxl
import pytest
from support.paragraphs import FLUENT, LEARNER

from nativelang.cli.main import guarded

NO_SIGN = "No clear sign of another first language."


@pytest.fixture
def at_terminal(cli, monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        return cli(*arguments)

    return run


def test_the_readme_shows_all_that_its_first_command_prints(at_terminal):
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    command, shown = re.search(r"(?ms)^nativelang (.*?)\n```\s+```text\n(.*?)```", readme).groups()
    outcome = at_terminal(*shlex.split(command.replace("\\\n", "")))
    assert (outcome.code, outcome.out, outcome.err) == (0, shown, "")


def test_each_text_gets_its_verdict_in_order(at_terminal):
    out = at_terminal("predict", "learner", "--text", "Hello.", "--text", FLUENT, "--text", LEARNER).out
    short, fluent, learner = out.split("\n\n")
    assert "too short" in short and fluent == NO_SIGN
    assert learner.startswith("First language: probably French.") and learner.count("%") == 3


def test_a_pipe_gets_json_with_every_probability(cli):
    row = json.loads(cli("predict", "learner", "--text", FLUENT).out)
    assert (row["doubt"], row["label"], len(row["probabilities"])) == ("no_sign", None, 20)


def test_no_output_for_people_names_candidates_for_fluent_english(cli, at_terminal, tmp_path):
    command = ["predict", "learner", "--text", FLUENT]
    probabilities = json.loads(cli(*command).out)["probabilities"]
    shown = [at_terminal(*command, *flags).out for flags in ([], ["--top", 3], ["--explain"])]
    cli(*command, "--explain", "--out", tmp_path / "a.html")
    shown.append((tmp_path / "a.html").read_text().partition("The model and its data")[0])
    cli(*command, "--top", 3, "--out", tmp_path / "a.xlsx")
    shown.append(str([*openpyxl.load_workbook(tmp_path / "a.xlsx").active.values]))
    for output in shown:
        assert NO_SIGN in output
        assert [label for label in probabilities if label in output] == []


def test_a_librarys_warning_cannot_steer_the_terminal(capsys):
    assert guarded(lambda: warnings.warn("Glyph 27 (\x1b[2J\x07) is missing", stacklevel=1)) == 0
    assert capsys.readouterr().err == "Warning: Glyph 27 ( [2J ) is missing\n"
