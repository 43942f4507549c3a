"""The manual's links lead somewhere, and its commands are today's. The walk-throughs are run."""

import csv
import io
import re
import shlex
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

import openpyxl
import pytest

from nativelang.cli.main import COMMANDS, _parse
from nativelang.methods.registry import method_options

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
CONTENTS = ROOT / "docs/README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
CODE_BLOCK = re.compile(r"(?ms)^ *```.*?^ *```")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def links(page):
    """The file and the heading, if any, of each link within the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


def command_lines(page):
    """The arguments of each `nativelang` command in the page's code blocks."""
    code = "\n".join(CODE_BLOCK.findall(page.read_text(encoding="utf-8"))).replace("\\\n", " ")
    lines = re.findall(r"(?m)^ *(?:\$ )?(?:\w+=\S+ )*nativelang (.*)", code)
    return [shlex.split(line, comments=True) for line in lines]


@every_page
def test_every_link_reaches_a_file_and_a_heading(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target}#{anchor}"


@every_page
def test_no_two_headings_of_a_page_share_an_anchor(page):
    found = anchors(page)
    assert [anchor for anchor in found if found.count(anchor) > 1] == []


def test_the_readme_leads_to_the_contents_and_they_to_every_page():
    assert CONTENTS in {target for target, _ in links(README)}
    assert set(PAGES) - {target for target, _ in links(CONTENTS)} == {README, CONTENTS}


@every_page
def test_every_source_file_that_a_page_names_exists(page):
    folders = "src|tests|benchmarks|examples|recipes|dataset_scripts|model_cards|stacking|trainers"
    named = re.findall(
        rf"(?<![\w/])(?:{folders})/[\w/.-]+\.(?:py|yaml|csv)\b", page.read_text(encoding="utf-8")
    )
    assert [name for name in named if not (ROOT / name).exists()] == []


@every_page
def test_every_command_line_has_todays_flags_and_options(page):
    for words in command_lines(page):
        try:
            args = _parse(words)
        except SystemExit as stop:
            assert not stop.code, f"nativelang {shlex.join(words)}"  # --help exits with 0
            continue
        if args.command == "tune":
            args.method = args.method or ("classifier" if args.model else "ngram")
        if hasattr(args, "method") and ":" not in args.method:  # or it is the reader's own module
            method_options(args.method, dict(setting.split("=", 1) for setting in args.set))


def test_every_command_has_an_example():
    assert set(COMMANDS) <= {words[0] for page in PAGES for words in command_lines(page)}


@pytest.fixture
def walk_through(cli, tmp_path, monkeypatch):
    """Runs a walk-through's commands and Python in order, beside a copy of examples/, and gives its text."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def run(name):
        page = (ROOT / f"docs/walkthroughs/{name}.md").read_text(encoding="utf-8")
        for language, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page):
            if language == "python":
                exec(code, {})
                continue
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                outcome = cli(*arguments)
                assert (program, outcome.code) == ("nativelang", 0), outcome.err
        return page

    return run


def assert_page_shows_rows_of(page, written):
    """Each row of the page's table is one of the written rows, in the columns that the page shows."""
    lines = re.findall(r"(?m)^\|(.*)\|$", page)
    header, _rule, *shown = [[cell.strip() for cell in line.split("|")] for line in lines]
    written = [[row[column] or "" for column in header] for row in written]
    assert shown and [row for row in shown if row not in written] == []


def test_the_teacher_gets_the_answers_that_the_page_shows(walk_through):
    page = walk_through("teacher")
    header, *rows = openpyxl.load_workbook("runs/class.xlsx").active.values
    assert_page_shows_rows_of(page, [dict(zip(header, row, strict=True)) for row in rows])
    assert "countryside" in Path("runs/why.html").read_text(encoding="utf-8")


def test_the_researcher_gets_a_table_a_comparison_and_an_ablation(walk_through, bert, monkeypatch):
    shutil.copytree(bert, "google/bert_uncased_L-2_H-128_A-2")  # in place of the download
    recipe = Path("examples/ablation.yaml")
    recipe.write_text(recipe.read_text().replace("folds: 3", "folds: 2").replace("A-2", "A-2, epochs: 1"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    with redirect_stdout(printed := io.StringIO()):
        page = walk_through("researcher")
    ablation = Path("runs/ablation/compact.tex").read_text(encoding="utf-8")
    assert all(idea in ablation for idea in ("rhythm", "letters", "focal loss"))
    assert Path("examples/experiment.yaml").read_text(encoding="utf-8") in page
    assert "character SVM" in Path("runs/experiment/compact.tex").read_text(encoding="utf-8")
    assert "ngram-essays" in printed.getvalue()


def test_the_analyst_gets_the_answers_that_the_page_shows(walk_through, capsys):
    page = walk_through("analyst")
    with Path("runs/answers.csv").open(encoding="utf-8-sig", newline="") as answers:
        assert_page_shows_rows_of(page, csv.DictReader(answers))
    assert Path("runs/essays-cv/report.html").is_file()
    assert "people is" in capsys.readouterr().out
