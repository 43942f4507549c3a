"""A run's tables in LaTeX: a compact one for a paper, and the full ones for an appendix."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from nativelang.core.display import printable
from nativelang.recipes.figures import Result, by_column
from nativelang.recipes.recipe import Recipe
from nativelang.recipes.tables import compact, grid, notes, numbered_leaks

_SPECIAL = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
}


def _escaped(text: str) -> str:
    return printable(text).translate(str.maketrans(_SPECIAL))


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def full_tables(recipe: Recipe, results: Sequence[Result]) -> str:
    """A table for each column of the recipe, which may run over pages, and then the notes."""
    lines = [
        r"% Needs \usepackage{booktabs,longtable}. Wide tables fit in pdflscape's landscape.",
        r"{\footnotesize",
    ]
    for name, part in by_column(results).items():
        rows = grid(recipe, part, numbered_leaks(results))
        header, *body = (_row(map(_escaped, row)) for row in rows)
        alignment = "".join("l" if title in ("System", "Protocol", "Against") else "r" for title in rows[0])
        lines += [
            rf"\begin{{longtable}}{{{alignment}}}",
            rf"\caption{{{_escaped(f'{recipe.title}: {name}')}}} \\",
            *(r"\toprule", header, r"\midrule", r"\endfirsthead"),
            *(r"\toprule", header, r"\midrule", r"\endhead"),
            *(*body, r"\bottomrule", r"\end{longtable}"),
        ]
    items = (rf"\item {_escaped(note)}" for note in notes(recipe, results))
    return "\n".join([*lines, r"\begin{itemize}", *items, r"\end{itemize}}", ""])


def _wrapped(text: str, width: int, side: str) -> str:
    lines = [*map(_escaped, textwrap.wrap(text, width, break_long_words=False))]
    return rf"\shortstack[{side}]{{" + r"\\".join(lines) + "}" if len(lines) > 1 else _escaped(text)


def _number(entry: str) -> str:
    """With a small spread, and marks that take no room, so that the digits line up."""
    entry = re.sub(r"[a-z*†]+$", lambda marks: rf"\rlap{{\textsuperscript{{{_escaped(marks[0])}}}}}", entry)
    return re.sub(r"±([\d.]+)", r"{\\tiny$\\pm$\1}", entry)


def compact_table(recipe: Recipe, results: Sequence[Result]) -> str:
    """One tabular, which shrinks if it is wider than the line."""
    header, body, baselines, legend = compact(recipe, results)

    def rows(part: list[list[str]]) -> Iterable[str]:
        return (_row([_wrapped(name, 32, "l"), *map(_number, entries)]) for name, *entries in part)

    # As wide as the rows above, roughly, in the smaller type.
    width = max(len(row[0][:32]) for row in (header, *body, *baselines)) + 9 * (len(header) - 1)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}. Put it in a table, or in a table* if it has many columns.",
        *(f"% {printable(note)}" for note in (recipe.title, *notes(recipe, results))),
        r"{\small\setlength{\tabcolsep}{5pt}%",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{@{{}}l{'c' * (len(header) - 1)}}}",
        *(r"\toprule", _row([_escaped(header[0]), *(_wrapped(name, 10, "c") for name in header[1:])])),
        *(r"\midrule", *rows(body), r"\midrule", *rows(baselines), r"\bottomrule"),
        *(
            rf"\multicolumn{{{len(header)}}}{{@{{}}l}}{{\scriptsize {_escaped(line)}}} \\"
            for line in textwrap.wrap(legend, width)
        ),
        r"\end{tabular}}}",
    ]
    return "\n".join([*lines, ""])
