"""Results as plain text, for the terminal."""

from collections.abc import Mapping
from typing import Any

from nativelang.core.display import printable, text_table

_MOST_LISTED = 3


def with_interval(metrics: Mapping[str, Any], name: str) -> str:
    low, high = metrics[f"{name}_interval"]
    return f"{metrics[name]:.3f} ({low:.3f} to {high:.3f})"


def headline(metrics: Mapping[str, Any]) -> str:
    return f"accuracy {with_interval(metrics, 'accuracy')}, macro F1 {with_interval(metrics, 'macro_f1')}"


def masking_sentence(metrics: Mapping[str, Any]) -> str | None:
    if not (masking := metrics.get("masking")):
        return None
    how = "a model trained each way" if masking["retrained"] else "the same model"
    return (
        f"Accuracy is {masking['accuracy_masked']:.3f} with names, places and languages masked, "
        f"and {masking['accuracy_unmasked']:.3f} without masking ({masking['n']:,} documents, {how})."
    )


def hint_sentences(metrics: Mapping[str, Any]) -> list[str]:
    sentence = "{0}, a planted hint changes {changed:,} of {n:,} answers, {followed:,} to the hinted L1."
    ways = {"plain": "Without masking", "masked": "With masking"}
    return [sentence.format(ways[way], **counts) for way, counts in (metrics.get("hints") or {}).items()]


def label_sentences(metrics: Mapping[str, Any]) -> list[str]:
    """How many texts `predict` would label, and how well."""
    right = metrics["labelled_accuracy"]
    how_well = "" if right is None else f", and {right:.1%} of those labels are right"
    sentences = [f"{metrics['coverage']:.1%} of the texts get a label from predict{how_well}."]
    if lacking := [(l1, row) for l1, row in metrics["labelled"].items() if l1 not in metrics["labels"]]:
        commonest = sorted(lacking, key=lambda pair: -pair[1]["n"])[:_MOST_LISTED]
        listed = ", ".join(f"{l1} {row['labelled']:,} of {row['n']:,}" for l1, row in commonest)
        sentences.append(
            f"{metrics['unknown_coverage']:.1%} of the texts whose L1 the model lacks get a label, "
            f"which cannot be right ({listed}{', ...' if len(lacking) > _MOST_LISTED else ''})."
        )
    return sentences


def text_report(metrics: Mapping[str, Any]) -> str:
    rows = []
    for label, row in metrics["per_label"].items():
        figures = (f"{row[name]:.3f}" if row["n"] else "-" for name in ("precision", "recall", "f1"))
        rows.append([label, f"{row['n']:,}", *figures])
    lines = text_table(["L1", "documents", "precision", "recall", "F1"], rows, "lrrrr").splitlines()
    authors = f" by {metrics['authors']:,} authors" if metrics["authors"] else ""
    lines += ["", f"{metrics['n']:,} documents{authors}, with 95% intervals:", headline(metrics)]
    if metrics["roc_auc"] is not None:
        lines.append(f"ROC area {with_interval(metrics, 'roc_auc')}")
    lines.append(
        f"majority baseline {metrics['majority']:.3f}, the accuracy of always giving the commonest label"
    )
    near = {f"top-{k}": row for k, row in metrics["top_k"].items()} | {"family": metrics["families"]}
    if shown := [f"{name} accuracy {row['accuracy']:.3f}" for name, row in near.items() if row]:
        lines.append(", ".join(shown))
    if (pieces := metrics["per_piece"]) and pieces["n"] != metrics["n"]:
        lines.append(f"accuracy per piece {pieces['accuracy']:.3f}, on {pieces['n']:,} pieces")
    calibration = "mean confidence {confidence:.3f}, calibration error {calibration_error:.3f}"
    lines += [calibration.format(**metrics), *label_sentences(metrics)]
    if metrics["unfamiliar"] is not None:
        lines.append(f"{metrics['unfamiliar']:.0%} of the texts are unlike the training data.")
    if sentence := masking_sentence(metrics):
        lines.append(sentence)
    lines += hint_sentences(metrics)
    lines += [f"Note: {warning}" for warning in metrics["warnings"]]
    lines += [f"Audit: {warning}" for warning in metrics["audit"] or []]
    return "\n".join(map(printable, lines))
