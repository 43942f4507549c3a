"""The manual's links lead somewhere, and its commands are today's. Nothing in it is run."""

import re
import shlex
from pathlib import Path

import pytest

from nativelang.cli.commands import tune
from nativelang.cli.main import COMMANDS, _parse
from nativelang.methods.registry import method_options

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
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


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) - {target for target, _ in links(README)} == set()


@every_page
def test_every_source_file_that_a_page_names_exists(page):
    folders = "src|tests|benchmarks|recipes|dataset_scripts|model_cards|stacking|trainers"
    named = re.findall(rf"(?<![\w/])(?:{folders})/[\w/.-]+\.(?:py|yaml)\b", page.read_text(encoding="utf-8"))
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
            args.method = tune.chosen_method(args)
        if hasattr(args, "method") and ":" not in args.method:  # or it is the reader's own module
            method_options(args.method, dict(setting.split("=", 1) for setting in args.set))


def test_every_command_has_an_example():
    assert set(COMMANDS) <= {words[0] for page in PAGES for words in command_lines(page)}
