"""A run's tables in Markdown and LaTeX: a full one for each column of the recipe, and a compact one."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from string import ascii_lowercase

import pandas as pd
from tabulate import tabulate

from nativelang.core.display import plain, printable
from nativelang.metrics.comparison import TITLES
from nativelang.recipes.cells import BOTH, LEAK_FREE, Cell
from nativelang.recipes.recipe import METRICS, Recipe
from nativelang.recipes.results import CellRun, results_frame, summary_frame

_LATEX_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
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


def _text(form: str, *columns: pd.Series) -> pd.Series:
    """The values of each line in this form, or "" where the first is missing."""
    lines = ("" if pd.isna(values[0]) else form.format(*values) for values in zip(*columns, strict=True))
    return pd.Series(list(lines), columns[0].index, str)


def _percent(shares: pd.Series, form: str = "{:.1f}") -> pd.Series:
    """Rounded first, so that they have the digits of the full tables."""
    return _text(form, shares.map(lambda share: 100 * round(share, 3), na_action="ignore"))


def _seed_counts(recipe: Recipe) -> str:
    return " or ".join(map(str, sorted({cell.data.seeds for cell in recipe.cells} - {1})))


def _numbered_leaks(recipe: Recipe) -> dict[str, int]:
    leaks = dict.fromkeys(leak for cell in recipe.cells for leak in cell.leaks)
    return {leak: number for number, leak in enumerate(leaks, 1)}


def _tested_metric(recipe: Recipe) -> str:
    """The metric whose paired test the printed tables show. The CSV has both."""
    return next((metric for metric in recipe.metrics if metric in TITLES), "accuracy")


def _protocol(cell: Cell, leaks: dict[str, int]) -> str:
    numbers = ", ".join(str(leaks[leak]) for leak in cell.leaks)
    return "" if cell.protocol == BOTH else cell.protocol + (f" (leak {numbers})" if numbers else "")


def _full_table(recipe: Recipe, frame: pd.DataFrame) -> pd.DataFrame:
    """The table of one column of the recipe, as text. What is empty throughout is left out."""
    lines = frame[frame["metric"] == _tested_metric(recipe)]
    cells, leaks = pd.Series(recipe.cells)[lines.index], _numbered_leaks(recipe)
    failed = lines["l1s"].isna()
    columns = [("System", lines["row"]), ("Protocol", cells.map(lambda cell: _protocol(cell, leaks)))]
    if recipe.curve:
        columns += [(f"Training {recipe.curve} per L1", _text("{:,.0f}", lines[f"{recipe.curve}_per_l1"]))]
    columns += [
        ("Texts", _text("{:,.0f}", lines["texts"].mask(failed))),
        ("L1s", _text("{}", lines["l1s"])),
        ("Chance", _text("{:.3f}", lines["chance"])),
        ("Largest L1", _text("{:.3f}", lines["majority"])),
    ]
    for metric in recipe.metrics:
        own = frame[frame["metric"] == metric]
        figures = _text("{:.3f}", own["value"]) + _text(" ±{:.3f}", own["sd"])
        figures += _text(" ({:.3f} to {:.3f})", own["low"], own["high"])
        columns += [(METRICS[metric], figures.mask(failed, "failed"))]
        columns += [("Published", _text("{:.3f}", own["published"]))]
    gains = _text("{:+.3f} ({:+.3f} to {:+.3f})", lines["gain"], lines["gain_low"], lines["gain_high"])
    if len(rivals := lines["against"].dropna().unique()) == 1:
        columns += [(f"Gain over {rivals[0]}", gains)]
    else:
        columns += [("Against", _text("{}", lines["against"])), ("Gain", gains)]
    columns += [("p", _text("{:.3f}", lines["p"]).mask(lines["p"] < 0.001, "<0.001"))]
    retyped = cells.map(lambda cell: bool(cell.data.retype))
    columns += [("Same label", _text("{:.1%}", lines["same_label"].where(retyped)))]
    return pd.concat([values.rename(title) for title, values in columns if (values != "").any()], axis=1)


def _full_tables(recipe: Recipe, results: Sequence[CellRun]) -> Iterator[tuple[str, pd.DataFrame]]:
    for name, part in results_frame(recipe, results).groupby("column", sort=False):
        yield str(name), _full_table(recipe, part)


def _compact_table(recipe: Recipe, results: Sequence[CellRun]) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """The figures in percent, the baselines to go under them, and the legend."""
    frame = summary_frame(recipe, results)
    frame["System"] = frame["row"].mask(frame["protocol"] == LEAK_FREE, frame["row"] + f" ({LEAK_FREE})")
    # Cells of one panel that differ in their L1s or test texts have different tasks, told apart by letters.
    frame["task"] = (_text("{} ", frame["l1s"]) + _percent(frame["majority"])).mask(frame["l1s"].isna())
    numbers = frame.groupby("panel")["task"].transform(lambda tasks: tasks.factorize()[0])
    letters = numbers.map(lambda number: ascii_lowercase[(number - 1) % 26] if number > 0 else "")
    marks = letters + frame["cross_validated"].map({True: "*", False: ""})
    marks += frame["too_high"].map({True: "†", False: ""})
    frame["entry"] = (_percent(frame["value"]) + _percent(frame["sd"], "±{:.1f}") + marks).mask(
        frame["value"].isna()
    )
    body = frame.groupby(["System", "panel"])["entry"].last().unstack()
    body = body.reindex(index=frame["System"].unique(), columns=frame["panel"].unique()).fillna("-")
    baselines = pd.DataFrame(columns=body.columns)
    for letter, part in frame.dropna(subset="task").groupby(letters):
        first, ending = part.groupby("panel").first(), f" ({letter})" if letter else ""
        baselines.loc[f"L1s{ending}"] = _text("{}", first["l1s"])
        baselines.loc[f"Majority acc.{ending}"] = _percent(first["majority"])
    subject = frame["column"][0] if frame["column"].nunique() == 1 else METRICS[recipe.metrics[0]]
    legend = {
        "Smoke run: these figures mean nothing.": recipe.smoke,
        f"{subject}, in percent.": True,
        f"Mean ±SD of {_seed_counts(recipe)} seeds.": _seed_counts(recipe),
        "Sizes are upper limits per L1.": recipe.curve,
        "*Cross-validated.": frame["cross_validated"].any(),
        "†Leaks, so too high.": frame["too_high"].any(),
    }
    body = body.reset_index(names="Train / Test" if recipe.is_matrix else "System", allow_duplicates=True)
    return body, baselines.fillna("").reset_index(), " ".join(text for text in legend if legend[text])


def _notes(recipe: Recipe, results: Sequence[CellRun]) -> Iterator[str]:
    yield from recipe.notes
    yield "Brackets hold 95% intervals, from resampling authors."
    if seeds := _seed_counts(recipe):
        yield f"A figure with ± is the mean and standard deviation of {seeds} seeds."
    if any(run.figures.get("accuracy", {}).get("sd") == 0 for run in results):
        yield "A spread of 0 shows that the seed does not matter there. It does not make a figure sure."
    if any(run.paired for run in results):
        yield (
            f"A gain is in {TITLES[_tested_metric(recipe)]}, on the same texts. Its p is from a two-sided "
            "permutation test paired over authors, with no correction for the number of tests. "
            "table.csv also has it corrected by Holm's method."
        )
    if any(cell.published for cell in recipe.cells):
        yield f"The published figures are from {recipe.source}. This run measured all the others."
    for leak, number in _numbered_leaks(recipe).items():
        yield f"Leak {number}: {leak.rstrip('.')}."
    sound = (run for run in results if not run.cell.leaks)
    if rows := [run.cell.row for run in sound if any(draw.split.target_holds_test for draw in run.draws)]:
        yield f"These read the test texts, but not their labels: {'; '.join(dict.fromkeys(rows))}."
    yield from _warnings(results)


def _warnings(results: Sequence[CellRun]) -> Iterator[str]:
    """Each warning once, after the names of its cells. A column's name stands for all its cells."""
    warned, sizes = defaultdict(list), Counter(run.cell.column for run in results)
    for run in results:
        for warning in run.warnings:
            warned[warning].append(run.cell)
    for warning, cells in warned.items():
        counts = Counter(cell.column for cell in cells)
        cells.sort(key=lambda cell: list(counts).index(cell.column))
        names = [cell.column if counts[cell.column] == sizes[cell.column] else cell.name for cell in cells]
        yield warning if counts == sizes else f"{'; '.join(dict.fromkeys(names))}: {warning}"


def _markdown_table(rows: Iterable[Iterable[str]]) -> str:
    escaped = [[entry if entry == "<0.001" else plain(entry) for entry in row] for row in rows]
    return tabulate(escaped, "firstrow", "github", disable_numparse=True)


def markdown(recipe: Recipe, results: Sequence[CellRun]) -> str:
    """The content of table.md."""
    parts = [f"# {plain(recipe.title)}"]
    if recipe.is_matrix:
        body, baselines, legend = _compact_table(recipe, results)
        parts += [_markdown_table([body.columns, *body.to_numpy(), *baselines.to_numpy()]), plain(legend)]
    for name, table in _full_tables(recipe, results):
        heading = f"Tested on {name}" if recipe.is_matrix else name
        parts += [f"## {plain(heading)}", _markdown_table([table.columns, *table.to_numpy()])]
    return "\n\n".join([*parts, "".join(f"- {plain(note)}\n" for note in _notes(recipe, results))])


def _escaped(text: str) -> str:
    return printable(text).translate(str.maketrans(_LATEX_ESCAPES))


def _row(entries: Iterable[str]) -> str:
    return " & ".join(entries) + r" \\"


def full_latex(recipe: Recipe, results: Sequence[CellRun]) -> str:
    """The content of table.tex: tables that may run over pages, and then the notes."""
    lines = [r"% Needs \usepackage{booktabs,longtable}. Wide tables fit in pdflscape's landscape."]
    lines.append(r"{\footnotesize")
    for name, table in _full_tables(recipe, results):
        header = [r"\toprule", _row(map(_escaped, table.columns)), r"\midrule"]
        alignment = "".join("l" if title in ("System", "Protocol", "Against") else "r" for title in table)
        lines.append(rf"\begin{{longtable}}{{{alignment}}}")
        lines.append(rf"\caption{{{_escaped(f'{recipe.title}: {name}')}}} \\")
        lines += [*header, r"\endfirsthead", *header, r"\endhead"]
        lines += [*map(_row, table.map(_escaped).to_numpy()), r"\bottomrule", r"\end{longtable}"]
    items = (rf"\item {_escaped(note)}" for note in _notes(recipe, results))
    return "\n".join([*lines, r"\begin{itemize}", *items, r"\end{itemize}}", ""])


def _wrapped(text: str, width: int, side: str) -> str:
    lines = [*map(_escaped, textwrap.wrap(text, width, break_long_words=False))]
    return rf"\shortstack[{side}]{{" + r"\\".join(lines) + "}" if len(lines) > 1 else _escaped(text)


def _number(entry: str) -> str:
    """With a small spread, and marks that take no room, so that the digits line up."""
    entry = re.sub(r"[a-z*†]+$", lambda marks: rf"\rlap{{\textsuperscript{{{_escaped(marks[0])}}}}}", entry)
    return re.sub(r"±([\d.]+)", r"{\\tiny$\\pm$\1}", entry)


def compact_latex(recipe: Recipe, results: Sequence[CellRun]) -> str:
    """The content of compact.tex: one tabular, which shrinks if it is wider than the line."""
    body, baselines, legend = _compact_table(recipe, results)
    corner, *panels = body.columns
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}. Put it in a table, or in a table* if it has many columns.",
        *(f"% {printable(note)}" for note in (recipe.title, *_notes(recipe, results))),
        r"{\small\setlength{\tabcolsep}{5pt}%",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{@{{}}l{'c' * len(panels)}}}",
        r"\toprule",
        _row([corner, *(_wrapped(name, 10, "c") for name in panels)]),
    ]
    for part in (body, baselines):
        lines.append(r"\midrule")
        lines += [_row([_wrapped(name, 32, "l"), *map(_number, rest)]) for name, *rest in part.to_numpy()]
    lines.append(r"\bottomrule")
    # As wide as the rows above, roughly, in the smaller type.
    width = max(len(name[:32]) for name in (corner, *body.iloc[:, 0], *baselines["index"])) + 9 * len(panels)
    for line in textwrap.wrap(legend, width):
        lines.append(rf"\multicolumn{{{len(panels) + 1}}}{{@{{}}l}}{{\scriptsize {_escaped(line)}}} \\")
    return "\n".join([*lines, r"\end{tabular}}}", ""])
