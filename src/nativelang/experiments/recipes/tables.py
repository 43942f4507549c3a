"""A run's table as Markdown, LaTeX and CSV."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from nativelang.core.display.templating import plain
from nativelang.core.display.text_table import text_table
from nativelang.experiments.recipes.figures import Job, Result
from nativelang.experiments.recipes.recipe import BOTH, METRICS, Cell, Recipe
from nativelang.prediction.outputs import write_delimited

_PAIRED = {"accuracy": "accuracy", "macro_f1": "macro F1"}
_BASELINES = {"l1s": ("L1s", "d"), "chance": ("Chance", ".3f"), "majority": ("Largest L1", ".3f")}
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
}


def by_column(results: Sequence[Result]) -> dict[str, list[Result]]:
    grouped = defaultdict(list)
    for result in results:
        grouped[result.cell.column].append(result)
    return grouped


def _leaks(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys(leak for result in results for leak in result.cell.leaks))


def _protocol(cell: Cell, leaks: Sequence[str]) -> str:
    numbers = ", ".join(str(leaks.index(leak) + 1) for leak in cell.leaks)
    return "" if cell.protocol == BOTH else cell.protocol + (f" (leak {numbers})" if numbers else "")


def _figure(result: Result, metric: str) -> str:
    if not (figure := result.figures.get(metric)):
        return "" if result.table else "failed"
    interval = " ({:.3f} to {:.3f})".format(*figure["interval"]) if "interval" in figure else ""
    return f"{figure['value']:.3f}{interval}"


def _tested(recipe: Recipe) -> str:
    """The metric whose paired test the printed tables show. The CSV has both."""
    return next((metric for metric in recipe.metrics if metric in _PAIRED), "accuracy")


def _gain(result: Result, metric: str) -> tuple[str, str]:
    if not result.paired:
        return "", ""
    test = result.paired[metric]
    gain = "{:+.3f} ({:+.3f} to {:+.3f})".format(test["difference"], *test["interval"])
    return gain, "<0.001" if test["p_value"] < 0.001 else f"{test['p_value']:.3f}"


def _grid(recipe: Recipe, results: Sequence[Result], leaks: Sequence[str]) -> list[tuple[str, ...]]:
    """The header and the rows for one column of the recipe. What is empty throughout is left out."""
    cells = [result.cell for result in results]
    columns = [
        ["System", *(cell.row for cell in cells)],
        ["Protocol", *(_protocol(cell, leaks) for cell in cells)],
        ["Texts", *(f"{result.n:,}" if result.table else "" for result in results)],
        *(
            [title, *(format(result.baselines[key], form) if result.table else "" for result in results)]
            for key, (title, form) in _BASELINES.items()
        ),
    ]
    for metric in recipe.metrics:
        published = (f"{cell.published[metric]:.3f}" if metric in cell.published else "" for cell in cells)
        columns.append([METRICS[metric], *(_figure(result, metric) for result in results)])
        columns.append(["Published", *published])
    rivals = [result.cell.against if result.paired else "" for result in results]
    gains, p_values = zip(*(_gain(result, _tested(recipe)) for result in results), strict=True)
    if len(named := set(rivals) - {""}) > 1:
        columns += [["Against", *rivals], ["Gain", *gains]]
    else:
        columns += [[f"Gain over {min(named, default='')}", *gains]]
    columns += [["p", *p_values]]
    retyped = (result.paired if result.cell.data.retype else None for result in results)
    columns += [["Same label", *(f"{paired['same_label']:.1%}" if paired else "" for paired in retyped)]]
    return list(zip(*(column for column in columns if any(column[1:])), strict=True))


def _notes(recipe: Recipe, results: Sequence[Result]) -> list[str]:
    notes = [*recipe.notes, "Brackets hold 95% intervals, from resampling authors."]
    if any(result.paired for result in results):
        notes.append(
            f"A gain is in {_PAIRED[_tested(recipe)]}, on the same texts. Its p is from a two-sided "
            "permutation test paired over authors, with no correction for the number of tests."
        )
    if any(result.cell.published for result in results):
        notes.append(f"The published figures are from {recipe.source}. This run measured all the others.")
    notes += [f"Leak {number}: {leak.rstrip('.')}." for number, leak in enumerate(_leaks(results), 1)]
    if rows := dict.fromkeys(r.cell.row for r in results if not r.cell.leaks and r.job.reads_test):
        notes.append(f"These read the test texts, but not their labels: {'; '.join(rows)}.")
    warned = defaultdict(list)
    for result in results:
        for warning in result.warnings:
            warned[warning].append(result)
    return notes + [
        warning if len(some) == len(results) else f"{'; '.join(_names(some, results))}: {warning}"
        for warning, some in warned.items()
    ]


def _names(some: Sequence[Result], results: Sequence[Result]) -> Iterator[str]:
    """Of these cells, or of their column if they are all of it."""
    columns = by_column(results)
    for name, part in by_column(some).items():
        yield from [name] if len(part) == len(columns[name]) else (result.cell.name for result in part)


def markdown(recipe: Recipe, results: Sequence[Result]) -> str:
    lines = [f"# {plain(recipe.title)}", ""]
    for name, part in by_column(results).items():
        rows = [
            [cell if cell == "<0.001" else plain(cell) for cell in row]
            for row in _grid(recipe, part, _leaks(results))
        ]
        lines += [f"## {plain(name)}", "", tabulate(rows, "firstrow", "github", disable_numparse=True), ""]
    return "\n".join([*lines, *(f"- {plain(note)}" for note in _notes(recipe, results)), ""])


def _escaped(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def latex(recipe: Recipe, results: Sequence[Result]) -> str:
    """A table for each column of the recipe, which may run over pages, and then the notes."""
    lines = [
        r"% Needs \usepackage{booktabs,longtable}. Wide tables fit in pdflscape's landscape.",
        r"{\footnotesize",
    ]
    for name, part in by_column(results).items():
        grid = _grid(recipe, part, _leaks(results))
        header, *body = (" & ".join(map(_escaped, row)) + r" \\" for row in grid)
        alignment = "".join("l" if title in ("System", "Protocol", "Against") else "r" for title in grid[0])
        lines += [
            rf"\begin{{longtable}}{{{alignment}}}",
            rf"\caption{{{_escaped(f'{recipe.title}: {name}')}}} \\",
            *(r"\toprule", header, r"\midrule", r"\endfirsthead"),
            *(r"\toprule", header, r"\midrule", r"\endhead"),
            *(*body, r"\bottomrule", r"\end{longtable}"),
        ]
    notes = (rf"\item {_escaped(note)}" for note in _notes(recipe, results))
    return "\n".join([*lines, r"\begin{itemize}", *notes, r"\end{itemize}}", ""])


def _record(recipe: Recipe, result: Result, metric: str) -> dict[str, Any]:
    cell, figure, test = result.cell, result.figures.get(metric, {}), (result.paired or {}).get(metric, {})
    low, high = figure.get("interval", (None, None))
    gain_low, gain_high = test.get("interval", (None, None))
    return {
        **{"row": cell.row, "column": cell.column, "protocol": cell.protocol, "leak": "; ".join(cell.leaks)},
        **{"texts": result.n, "authors": result.authors, "metric": metric},
        **{"value": figure.get("value"), "low": low, "high": high, "published": cell.published.get(metric)},
        **{"against": cell.against if test else None, "gain": test.get("difference")},
        **{"gain_low": gain_low, "gain_high": gain_high, "p": test.get("p_value"), "table": recipe.title},
        **{key: result.baselines.get(key) for key in _BASELINES},
        "same_label": (result.paired or {}).get("same_label"),
    }


def write_csv(recipe: Recipe, results: Sequence[Result], path: Path) -> None:
    """A line for each cell and metric."""
    metrics = dict.fromkeys([*recipe.metrics, *_PAIRED])
    records = [_record(recipe, result, metric) for result in results for metric in metrics]
    write_delimited([records[0], *(record.values() for record in records)], path)


def cell_list(jobs: Sequence[Job]) -> str:
    """What a run would do. The counts of texts are those of each cell's first split."""
    rows = []
    for job in jobs:
        cell, (fit, test) = job.cell, job.draws[0]
        sizes = (f"{len(part):,}" for part in (job.draws, fit.train.documents, test.documents))
        rows.append((cell.row, cell.column, cell.protocol, *sizes, "yes" if job.is_done() else "no"))
    return text_table(["Row", "Column", "Protocol", "Splits", "Train", "Test", "Done"], rows, "lllrrr")
