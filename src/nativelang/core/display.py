"""Showing users' text safely: on a terminal, in a plain table, or in a template of a page or a card."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice, zip_longest
from typing import Any

from nativelang.core.word_lists import read_list

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_LATEX = {ord(character): code for code, character in map(str.split, read_list("latex").splitlines())}


def printable(text: str) -> str:
    """The text with a space for each control character, which a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def table_lines(
    header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "", measured: int | None = None
) -> Iterator[str]:
    """Aligned columns. `align` has an "l" or an "r" for each, and those that it leaves out go left.

    No cell can steer the terminal. With `measured`, that many lines set the widths and the rest stream.
    """
    from rich.cells import cell_len  # `--help` need not wait for it

    lines = ([printable(str(cell)) for cell in row] for row in chain([header], rows))
    head = list(islice(lines, measured))
    widths = [max(map(cell_len, column)) for column in zip(*head, strict=True)]
    for cells in chain(head, lines):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)]
        padded = (
            gap + cell if side == "r" else cell + gap for cell, gap, side in zip_longest(cells, gaps, align)
        )
        yield "  ".join(padded).rstrip()


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> str:
    return "\n".join(table_lines(header, rows, align))


def without_controls(text: str) -> str:
    """For a file: a space for each character that a terminal which shows it would obey. Lines are kept."""
    return _CONTROL.sub(" ", text)


def plain(text: object) -> str:
    """A user's name for something, such as an L1, so that Markdown shows it and does not obey it."""
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(printable(str(text)).split()))


def latex(text: str) -> str:
    """The text, so that LaTeX shows it and does not obey it."""
    return printable(text).translate(_LATEX)


@cache
def _environment(package: str) -> Any:
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, select_autoescape

    environment = Environment(
        # Core has the frame that the pages share.
        loader=ChoiceLoader([PackageLoader(f"nativelang.{name}") for name in (package, "core")]),
        # Much of a page is the user's text, so every value is escaped unless the file is known to be no HTML.
        autoescape=select_autoescape([], ["md.jinja", "py.jinja", "tex.jinja", "txt.jinja"], default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(plain=plain, latex=latex, printable=printable, printable_lines=printable_lines)
    environment.filters.update(figure="{:.3f}".format, percent="{:.1%}".format, thousands="{:,}".format)
    return environment


def macros(package: str, template: str, /, **values: Any) -> Any:
    """A template's macros, as the functions of a module. They can use the `values`."""
    return _environment(package).get_template(template).make_module(values)


def render(package: str, template: str, /, **values: Any) -> str:
    return without_controls(_environment(package).get_template(template).render(values))
