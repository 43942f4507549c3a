"""A run as one small table: the recipe's rows down, its columns across, and their baselines below."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nativelang.experiments.recipes.figures import Result, by_column, panels
from nativelang.experiments.recipes.recipe import METRICS, Recipe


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
