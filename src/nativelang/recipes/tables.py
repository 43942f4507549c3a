"""A run's tables in Markdown and LaTeX: a full one for each column of the recipe, and a compact one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

from tabulate import tabulate

from nativelang.core.display import plain, render
from nativelang.metrics.comparison import TITLES, lead_with_interval
from nativelang.recipes.cells import BOTH, LEAK_FREE
from nativelang.recipes.recipe import METRICS, Recipe
from nativelang.recipes.results import CellRun, shown_metrics

FILES = ("table.md", "table.tex", "compact.tex")
_TINY_P = "<0.001"


def _seed_counts(recipe: Recipe) -> str:
    return " or ".join(map(str, sorted({cell.data.seeds for cell in recipe.cells} - {1})))


def _leaks(recipe: Recipe) -> list[str]:
    return list(dict.fromkeys(leak for cell in recipe.cells for leak in cell.leaks))


def _tested_metric(recipe: Recipe) -> str:
    """The metric whose paired test the printed tables show. The CSV has both."""
    return next((metric for metric in recipe.metrics if metric in TITLES), "accuracy")


def _shown(form: str, value: Any) -> str:
    return "" if value is None else form.format(value)


def _full_row(recipe: Recipe, run: CellRun, rivals: list[str]) -> Iterator[tuple[str, str]]:
    """Each title with the cell's entry. `rivals` are the rows that its column is tested against."""
    cell, test = run.cell, run.paired.get(_tested_metric(recipe))
    leaks = ", ".join(str(_leaks(recipe).index(leak) + 1) for leak in cell.leaks)
    yield "System", cell.row
    yield "Protocol", "" if cell.protocol == BOTH else cell.protocol + _shown(" (leak {})", leaks or None)
    if recipe.curve:
        yield f"Training {recipe.curve} per L1", f"{run.training_size(recipe.curve):,.0f}"
    yield "Texts", _shown("{:,}", run.n or None)
    yield "L1s", _shown("{}", run.baselines.get("l1s"))
    yield "Chance", _shown("{:.3f}", run.baselines.get("chance"))
    yield "Largest L1", _shown("{:.3f}", run.baselines.get("majority"))
    for metric in recipe.metrics:
        figure = run.figures.get(metric, {})
        entry = _shown("{:.3f}", figure.get("value")) + _shown(" ±{:.3f}", figure.get("sd"))
        entry += _shown(" ({0[0]:.3f} to {0[1]:.3f})", figure.get("interval"))
        yield METRICS[metric], entry if run.table else "failed"
        yield "Published", _shown("{:.3f}", cell.published.get(metric))
    yield "Against", cell.against if test and len(rivals) > 1 else ""
    yield f"Gain over {rivals[0]}" if len(rivals) == 1 else "Gain", lead_with_interval(test) if test else ""
    yield "p", "" if not test else _TINY_P if test["p_value"] < 0.001 else f"{test['p_value']:.3f}"
    yield "Same label", _shown("{:.1%}", run.paired.get("same_label")) if cell.data.retype else ""


def _full_table(recipe: Recipe, results: Sequence[CellRun], name: str) -> list[tuple[str, ...]]:
    """The header and rows for one column of the recipe. What is empty throughout is left out."""
    runs = [run for run in results if run.cell.column == name]
    rivals = list({run.cell.against for run in runs if run.paired})
    rows = [list(_full_row(recipe, run, rivals)) for run in runs]
    filled = [place for place in range(len(rows[0])) if any(row[place][1] for row in rows)]
    header = tuple(rows[0][place][0] for place in filled)
    return [header, *(tuple(row[place][1] for place in filled) for row in rows)]


class _Entry(NamedTuple):
    """A figure of the compact table."""

    value: str = "-"
    spread: str = ""
    marks: str = ""

    def __str__(self) -> str:
        return self.value + (f"±{self.spread}" if self.spread else "") + self.marks


def _percent(share: float | None) -> str:
    """Rounded first, so that it has the digits of the full tables."""
    return "" if share is None else f"{100 * round(share, 3):.1f}"


def _compact_table(recipe: Recipe, results: Sequence[CellRun]) -> dict[str, Any]:
    """The header, the rows of figures in percent, the rows of baselines to go under them, and the legend."""
    figures, baselines = defaultdict[str, dict](dict), defaultdict[str, dict](dict)
    tasks: dict[str, dict[tuple[str, str], int]] = {}  # by panel: the counts of L1s with their majorities
    for run, metric, panel in shown_metrics(recipe, results):
        row = figures[run.cell.row + (f" ({LEAK_FREE})" if run.cell.protocol == LEAK_FREE else "")]
        known = tasks.setdefault(panel, {})
        if not run.table:
            continue
        # Cells of one panel that differ in their L1s or test texts are told apart by letters.
        task = (str(run.baselines["l1s"]), _percent(run.baselines["majority"]))
        number = known.setdefault(task, len(known))
        letter = ascii_lowercase[(number - 1) % 26] if number else ""
        ending = f" ({letter})" if letter else ""
        baselines[f"L1s{ending}"][panel], baselines[f"Majority acc.{ending}"][panel] = task
        if figure := run.figures.get(metric):
            marks = letter + ("*" if run.cell.is_diagonal else "") + ("†" if run.is_too_high() else "")
            row[panel] = _Entry(_percent(figure["value"]), _percent(figure.get("sd")), marks)
    legend = {
        "Smoke run: these figures mean nothing.": recipe.smoke,
        f"{recipe.columns[0] if len(recipe.columns) == 1 else METRICS[recipe.metrics[0]]}, in percent.": True,
        f"Mean ±SD of {_seed_counts(recipe)} seeds.": _seed_counts(recipe),
        "Sizes are upper limits per L1.": recipe.curve,
        "*Cross-validated.": any(cell.is_diagonal for cell in recipe.cells),
        "†Leaks, so too high.": any(run.is_too_high() for run in results),
    }
    return {
        "header": ["Train / Test" if recipe.is_matrix else "System", *tasks],
        "figures": [[name, *(row.get(panel, _Entry()) for panel in tasks)] for name, row in figures.items()],
        "baselines": [[name, *(row.get(panel, "") for panel in tasks)] for name, row in baselines.items()],
        "legend": " ".join(sentence for sentence, applies in legend.items() if applies),
    }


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
    for number, leak in enumerate(_leaks(recipe), 1):
        yield f"Leak {number}: {leak.rstrip('.')}."
    sound = (run for run in results if not run.cell.leaks)
    if rows := [run.cell.row for run in sound if any(draw.split.target_holds_test for draw in run.draws)]:
        yield f"These read the test texts, but not their labels: {'; '.join(dict.fromkeys(rows))}."
    # Each warning stands once, after the names of its cells. A column's name stands for all its cells.
    sizes = Counter(cell.column for cell in recipe.cells)
    by_column = sorted(results, key=lambda run: recipe.columns.index(run.cell.column))
    for warning in dict.fromkeys(warning for run in results for warning in run.warnings):
        cells = [run.cell for run in by_column if warning in run.warnings]
        counts = Counter(cell.column for cell in cells)
        names = [cell.column if counts[cell.column] == sizes[cell.column] else cell.name for cell in cells]
        yield warning if counts == sizes else f"{'; '.join(dict.fromkeys(names))}: {warning}"


def _markdown(rows: Sequence[Sequence[object]]) -> str:
    escaped = [[entry if entry == _TINY_P else plain(entry) for entry in row] for row in rows]
    return tabulate(escaped, "firstrow", "github", disable_numparse=True)


def table_file(name: str, recipe: Recipe, results: Sequence[CellRun]) -> str:
    """The content of one of FILES."""
    tables = {column: _full_table(recipe, results, column) for column in recipe.columns}
    parts = {
        "tables": tables,
        "compact": _compact_table(recipe, results),
        "notes": [*_notes(recipe, results)],
    }
    return render("recipes", f"{name}.jinja", recipe=recipe, markdown=_markdown, **parts)
