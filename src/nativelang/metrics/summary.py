"""The figures of metrics.json, from a score table."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nativelang.answers.verdict import MIN_CONFIDENCE, MIN_WORDS, find_doubts
from nativelang.core import InputError
from nativelang.metrics import accuracy, bootstrap, breakdowns
from nativelang.metrics.score_files import ScoreTable


def known_rows(table: ScoreTable) -> ScoreTable:
    """The documents whose true L1 is one that the model could have answered."""
    if not len(known := table.select(table.known_positions())):
        found = ", ".join(sorted(map(str, table.unknown_labels()))[:20])
        raise InputError(
            f"The data's L1s ({found}) include none that the model knows ({', '.join(table.labels)}). "
            "Check the label column, and give the same --merge-labels or --native as in training."
        )
    return known


def outcomes(table: ScoreTable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Numbers of each row's true label, top label and author."""
    position = {label: number for number, label in enumerate(table.labels)}
    truth = np.array([position[label] for label in table.column("label")])
    predicted = np.array([position[top] if top else accuracy.NO_ANSWER for top in table.top_labels()])
    return truth, predicted, table.writers()


def quick_metrics(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Accuracy and macro F1 without intervals, for a trainer to watch."""
    classes = int(max(truth.max(), predicted.max())) + 1
    counts = accuracy.counts_by_author(truth, predicted, np.zeros_like(truth), classes).toarray()
    return {name: float(figure(counts.reshape(3, -1))) for name, figure in accuracy.FIGURES.items()}


def count_authors(table: ScoreTable) -> int | None:
    """None unless every document names its author."""
    authors = table.column("author")
    return len(set(authors)) if all(authors) else None


def measure_accuracy(table: ScoreTable) -> dict[str, Any]:
    """Accuracy and macro F1 with 95% intervals over authors, on the documents of L1s that the model knows.

    The ROC area is None unless there are two labels, and both have documents.
    """
    known, classes = known_rows(table), len(table.labels)
    truth, predicted, groups = outcomes(known)
    measured = bootstrap.measure(truth, predicted, groups, classes)
    per_label = {
        "n": np.bincount(truth, minlength=classes),
        "precision": accuracy.precision(measured.counts),
        "recall": accuracy.recall(measured.counts),
        "f1": accuracy.f1(measured.counts),
    }
    area, area_interval = None, None
    if classes == 2 and per_label["n"].all():
        first, second = known.logits().T
        area, area_interval = bootstrap.roc_area(truth == 1, second - first, groups)
    return {
        "n": len(known),
        "authors": count_authors(known),
        **measured.figures(),
        "majority": accuracy.majority(truth),
        "roc_auc": area,
        "roc_auc_interval": area_interval,
        "confusion": accuracy.confusion_matrix(truth, predicted, classes).tolist(),
        "labels": table.labels,
        "per_label": {
            label: {name: values[number].item() for name, values in per_label.items()}
            for number, label in enumerate(table.labels)
        },
    }


def _piece_accuracy(known: ScoreTable) -> dict[str, Any] | None:
    """The share of pieces that are right, with its interval. None if the texts were not scored in pieces."""
    if known.rows["pieces"].null_count:
        return None
    pieces, right = (
        np.bincount(known.writers(), known.column(name)) for name in ("pieces", "pieces_correct")
    )
    resampled = np.array([draw @ right / (draw @ pieces) for draw in bootstrap.author_draws(known.writers())])
    share, ends = float(right.sum() / pieces.sum()), bootstrap.interval(resampled)
    return {"n": int(pieces.sum()), "accuracy": share, "accuracy_interval": ends}


def summarise(table: ScoreTable) -> dict[str, Any]:
    """Figures on every document's top label, with no abstention."""
    known = known_rows(table)
    truth, predicted, groups = outcomes(known)
    confidence, right = known.probabilities().max(axis=1), truth == predicted
    return measure_accuracy(known) | {
        "top_k": breakdowns.top_k(known.logits(), truth, predicted, groups),
        "families": breakdowns.by_family(table.labels, truth, predicted, groups),
        "tree": breakdowns.similarity_tree(table.labels, known.logits(), truth),
        "confidence": float(confidence.mean()),
        "calibration_error": breakdowns.calibration_error(confidence, right),
        "reliability": breakdowns.reliability(confidence, right),
        "accuracy_by_coverage": breakdowns.accuracy_by_coverage(confidence, right),
        "accuracy_by": breakdowns.breakdowns(known, right, confidence, groups),
        "per_piece": _piece_accuracy(known),
        "unanswered": int(np.sum(predicted == accuracy.NO_ANSWER)),
        "unknown_labels": dict(table.unknown_labels()),
        "origin": table.origin,
    }


def add_up(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The sum of nested counts."""
    total = {}
    for key in dict.fromkeys(key for part in parts for key in part):
        values = [part[key] for part in parts if key in part]
        total[key] = add_up(values) if isinstance(values[0], Mapping) else sum(values)
    return total


def count_labelled(table: ScoreTable, labelled: np.ndarray | None = None) -> dict[str, Counter[str]]:
    """By true L1: its documents, those that get a label, and those whose label is right.

    Without `labelled`, the scores alone decide, which know neither a text's language nor its strangeness.
    """
    if labelled is None:
        rows = zip(find_doubts(table.probabilities(), MIN_CONFIDENCE, {}), table.column("words"), strict=True)
        labelled = np.array([not doubt and (words is None or words >= MIN_WORDS) for doubt, words in rows])
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for truth, top, given in zip(table.column("label"), table.top_labels(), labelled, strict=True):
        counts[str(truth)].update(n=1, labelled=int(given), right=int(given and top == truth))
    return dict(counts)


def checked_figures(table: ScoreTable) -> dict[str, Any]:
    """The figures from the counts that `evaluation/evaluate.py` leaves in a table's details."""
    checks = table.details.get("checks", {})
    counts, unfamiliar = checks.get("labelled") or count_labelled(table), checks.get("unfamiliar")
    known = add_up([counts[label] for label in counts if label in table.labels])
    unknown = add_up([counts[label] for label in counts if label not in table.labels])
    masking = None
    if masked := checks.get("masking"):
        masking = {
            "n": masked["n"],
            "accuracy_masked": masked["masked"] / masked["n"],
            "accuracy_unmasked": masked["plain"] / masked["n"],
            "retrained": bool(masked.get("retrained")),
        }
    return {
        "coverage": known["labelled"] / known["n"],
        "labelled_accuracy": known["right"] / known["labelled"] if known["labelled"] else None,
        "unknown_coverage": unknown["labelled"] / unknown["n"] if unknown else None,
        "labelled": dict(sorted(counts.items())),
        "statuses": checks.get("statuses"),
        "unfamiliar": unfamiliar and unfamiliar["flagged"] / unfamiliar["n"],
        "label_sets": {
            asked: {"coverage": sets["covered"] / sets["n"], "size": sets["members"] / sets["n"]}
            for asked, sets in checks.get("sets", {}).items()
        },
        "hints": checks.get("hints"),
        "masking": masking,
    }
