"""A run's table as Markdown and CSV."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tabulate import tabulate

from nativelang.core.display import plain, text_table
from nativelang.metrics.comparison import TITLES, lead_with_interval
from nativelang.recipes.figures import Job, Result, by_column, panels
from nativelang.recipes.recipe import BOTH, METRICS, Cell, Recipe


class Compact(NamedTuple):
    header: list[str]
    body: list[list[str]]
    baselines: list[list[str]]
    legend: str


def seed_counts(results: Sequence[Result]) -> str:
    """Of the cells that have several, in words. Empty if none has."""
    return " or ".join(map(str, sorted({result.cell.data.seeds for result in results} - {1})))


def _percent(share: float) -> str:
    """Rounded first, so that it has the digits of the full tables."""
    return f"{100 * round(share, 3):.1f}"


def _letter(number: int) -> str:
    return chr(ord("a") + (number - 1) % 26) if number else ""


def _entry(result: Result | None, metric: str, tasks: list[tuple[int, float]]) -> str:
    if not (result and (figure := result.figures.get(metric))):
        return "-"
    spread = f"±{_percent(figure['sd'])}" if "sd" in figure else ""
    marks = _letter(tasks.index(result.task)) + "*" * result.cell.on_diagonal + "†" * result.leaks
    return f"{_percent(figure['value'])}{spread}{marks}"


def _baselines(tasks: Sequence[list[tuple[int, float]]]) -> Iterator[list[str]]:
    """A column whose cells differ in their L1s or test texts has more than one task, each with a letter."""
    for number in range(max(map(len, tasks))):
        own = [column[number] if number < len(column) else None for column in tasks]
        letter = f" ({_letter(number)})" if number else ""
        yield [f"L1s{letter}", *(str(task[0]) if task else "" for task in own)]
        yield [f"Majority acc.{letter}", *(_percent(task[1]) if task else "" for task in own)]


def compact(recipe: Recipe, results: Sequence[Result]) -> Compact:
    columns, shown = by_column(results), panels(recipe, results)
    found = {(result.cell.line, result.cell.column): result for result in results}
    tasks = {name: [*dict.fromkeys(one.task for one in part if one.table)] for name, part in columns.items()}
    body = [
        [line, *(_entry(found.get((line, name)), metric, tasks[name]) for name, metric in shown)]
        for line in dict.fromkeys(line for line, _ in found)
    ]
    seeds = seed_counts(results)
    name, metric = shown[0]
    sentences = {
        "Smoke run: these figures mean nothing.": recipe.smoke,
        f"{name if len(columns) == 1 else METRICS[metric]}, in percent.": True,
        f"Mean ±SD of {seeds} seeds.": seeds,
        "Sizes are upper limits per L1.": recipe.curve,
        "*Cross-validated.": any(result.cell.on_diagonal for result in results),
        "†Leaks, so too high.": any(result.leaks for result in results),
    }
    header = [METRICS[metric] if len(columns) == 1 else name for name, metric in shown]
    return Compact(
        ["Train / Test" if recipe.is_matrix else "System", *header],
        body,
        [*_baselines([tasks[name] for name, _ in shown])],
        " ".join(sentence for sentence, applies in sentences.items() if applies),
    )


_BASELINES = {"l1s": ("L1s", "d"), "chance": ("Chance", ".3f"), "majority": ("Largest L1", ".3f")}


def numbered_leaks(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys(leak for result in results for leak in result.cell.leaks))


def _protocol(cell: Cell, leaks: Sequence[str]) -> str:
    numbers = ", ".join(str(leaks.index(leak) + 1) for leak in cell.leaks)
    return "" if cell.protocol == BOTH else cell.protocol + (f" (leak {numbers})" if numbers else "")


def _figure(result: Result, metric: str) -> str:
    if not (figure := result.figures.get(metric)):
        return "" if result.table else "failed"
    interval = " ({:.3f} to {:.3f})".format(*figure["interval"]) if "interval" in figure else ""
    spread = f" ±{figure['sd']:.3f}" if "sd" in figure else ""
    return f"{figure['value']:.3f}{spread}{interval}"


def _tested(recipe: Recipe) -> str:
    """The metric whose paired test the printed tables show. The CSV has both."""
    return next((metric for metric in recipe.metrics if metric in TITLES), "accuracy")


def _gain(result: Result, metric: str) -> tuple[str, str]:
    if not result.paired:
        return "", ""
    test = result.paired[metric]
    return lead_with_interval(test), "<0.001" if test["p_value"] < 0.001 else f"{test['p_value']:.3f}"


def grid(recipe: Recipe, results: Sequence[Result], leaks: Sequence[str]) -> list[tuple[str, ...]]:
    """The header and the rows for one column of the recipe. What is empty throughout is left out."""
    cells = [result.cell for result in results]
    columns = [
        ["System", *(cell.row for cell in cells)],
        ["Protocol", *(_protocol(cell, leaks) for cell in cells)],
        [
            f"Training {recipe.curve} per L1",
            *(f"{one.trained_on:,.0f}" if one.trained_on else "" for one in results),
        ],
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


def notes(recipe: Recipe, results: Sequence[Result]) -> list[str]:
    found = [*recipe.notes, "Brackets hold 95% intervals, from resampling authors."]
    if seeds := seed_counts(results):
        found.append(f"A figure with ± is the mean and standard deviation of {seeds} seeds.")
    if any(result.figures.get("accuracy", {}).get("sd") == 0 for result in results):
        found.append(
            "A spread of 0 shows that the seed does not matter there. It does not make a figure sure."
        )
    if any(result.paired for result in results):
        found.append(
            f"A gain is in {TITLES[_tested(recipe)]}, on the same texts. Its p is from a two-sided "
            "permutation test paired over authors, with no correction for the number of tests. "
            "table.csv also has it corrected by Holm's method."
        )
    if any(result.cell.published for result in results):
        found.append(f"The published figures are from {recipe.source}. This run measured all the others.")
    found += [f"Leak {number}: {leak.rstrip('.')}." for number, leak in enumerate(numbered_leaks(results), 1)]
    if rows := dict.fromkeys(r.cell.row for r in results if not r.cell.leaks and r.job.reads_test):
        found.append(f"These read the test texts, but not their labels: {'; '.join(rows)}.")
    warned = defaultdict(list)
    for result in results:
        for warning in result.warnings:
            warned[warning].append(result)
    return found + [
        warning if len(some) == len(results) else f"{'; '.join(_names(some, results))}: {warning}"
        for warning, some in warned.items()
    ]


def _names(some: Sequence[Result], results: Sequence[Result]) -> Iterator[str]:
    """Of these cells, or of their column if they are all of it."""
    columns = by_column(results)
    for name, part in by_column(some).items():
        yield from [name] if len(part) == len(columns[name]) else (result.cell.name for result in part)


def _markdown_table(rows: Sequence[Sequence[str]]) -> str:
    cells = [[cell if cell == "<0.001" else plain(cell) for cell in row] for row in rows]
    return tabulate(cells, "firstrow", "github", disable_numparse=True)


def markdown(recipe: Recipe, results: Sequence[Result]) -> str:
    lines = [f"# {plain(recipe.title)}", ""]
    if recipe.is_matrix:
        header, body, baselines, legend = compact(recipe, results)
        lines += [_markdown_table([header, *body, *baselines]), "", plain(legend), ""]
    for name, part in by_column(results).items():
        heading = f"Tested on {name}" if recipe.is_matrix else name
        lines += [
            f"## {plain(heading)}",
            "",
            _markdown_table(grid(recipe, part, numbered_leaks(results))),
            "",
        ]
    return "\n".join([*lines, *(f"- {plain(note)}" for note in notes(recipe, results)), ""])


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
        **{"p_corrected": test.get("p_corrected"), "seeds": cell.data.seeds, "sd": figure.get("sd")},
        **({"series": cell.series, f"{recipe.curve}_per_l1": result.trained_on} if recipe.curve else {}),
    }


def records(recipe: Recipe, results: Sequence[Result]) -> list[dict[str, Any]]:
    """A line for each cell and metric."""
    metrics = dict.fromkeys([*recipe.metrics, *TITLES])
    return [_record(recipe, result, metric) for result in results for metric in metrics]


def cell_list(jobs: Sequence[Job]) -> str:
    """What a run would do. The counts of texts are those of each cell's first split."""
    rows = []
    for job in jobs:
        cell, (fit, test) = job.cell, job.draws[0]
        sizes = (f"{len(part):,}" for part in (job.draws, fit.train.documents, test.documents))
        rows.append((cell.row, cell.column, cell.protocol, *sizes, "yes" if job.is_done() else "no"))
    return text_table(["Row", "Column", "Protocol", "Splits", "Train", "Test", "Done"], rows, "lllrrr")
