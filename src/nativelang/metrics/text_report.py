"""Results in words: the report for a terminal, and the warnings that a reader must know of."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from nativelang.core.display import printable, text_table
from nativelang.core.documents import SYNTHETIC
from nativelang.core.labels import measure_name
from nativelang.metrics.score_files import ScoreTable, recorded_leaks

_MOST_LISTED = 3
_LEAST_LEAD = 0.05  # over guessing, as a share of the lead that a perfect model has
_COLLAPSE_SHARE = 0.95
_FEWEST_FOR_INTERVALS = 20  # a bootstrap over fewer writers is too narrow, and over one it has no width


def with_interval(metrics: Mapping[str, Any], name: str) -> str:
    low, high = metrics[f"{name}_interval"]
    return f"{metrics[name]:.3f} ({low:.3f} to {high:.3f})"


def headline(metrics: Mapping[str, Any]) -> str:
    measure = metrics.get("measure", "accuracy")
    return f"{measure} {with_interval(metrics, 'accuracy')}, macro F1 {with_interval(metrics, 'macro_f1')}"


def masking_sentence(metrics: Mapping[str, Any]) -> str | None:
    if not (masking := metrics.get("masking")):
        return None
    how = "a model trained each way" if masking["retrained"] else "the same model"
    return (
        f"{metrics['measure'].capitalize()} is {masking['accuracy_masked']:.3f} with names, places and "
        f"languages masked, and {masking['accuracy_unmasked']:.3f} without masking "
        f"({masking['n']:,} documents, {how})."
    )


def hint_sentences(metrics: Mapping[str, Any]) -> list[str]:
    sentence = "{0}, a planted hint changes {changed:,} of {n:,} answers, {followed:,} to the hinted L1."
    ways = {"plain": "Without masking", "masked": "With masking"}
    return [sentence.format(ways[way], **counts) for way, counts in (metrics.get("hints") or {}).items()]


def label_sentences(metrics: Mapping[str, Any]) -> list[str]:
    """How many texts `predict` would label, and how well."""
    right, verb = metrics["labelled_accuracy"], "are right" if metrics["measure"] == "accuracy" else "agree"
    how_well = "" if right is None else f", and {right:.1%} of those labels {verb}"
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
    rows, measure = [], metrics["measure"]
    for label, row in metrics["per_label"].items():
        figures = (f"{row[name]:.3f}" if row["n"] else "-" for name in ("precision", "recall", "f1"))
        rows.append([label, f"{row['n']:,}", *figures])
    lines = text_table(["L1", "documents", "precision", "recall", "F1"], rows, "lrrrr").splitlines()
    authors = f" by {metrics['authors']:,} authors" if metrics["authors"] else ""
    lines += ["", f"{metrics['n']:,} documents{authors}, with 95% intervals:", headline(metrics)]
    member = "    member {name}: {measure} {accuracy:.3f}, macro F1 {macro_f1:.3f}"
    lines += [member.format(**row, measure=measure) for row in metrics.get("members") or []]
    if metrics["roc_auc"] is not None:
        lines.append(f"ROC area {with_interval(metrics, 'roc_auc')}")
    lines.append(
        f"majority baseline {metrics['majority']:.3f}, the {measure} of always giving the commonest label"
    )
    near = {f"top-{k}": row for k, row in metrics["top_k"].items()} | {"family": metrics["families"]}
    if shown := [f"{name} {measure} {row['accuracy']:.3f}" for name, row in near.items() if row]:
        lines.append(", ".join(shown))
    if (pieces := metrics["per_piece"]) and pieces["n"] != metrics["n"]:
        lines.append(f"{measure} per piece {pieces['accuracy']:.3f}, on {pieces['n']:,} pieces")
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


def chance_warning(predicted: Sequence[str | None], truth: Sequence[str]) -> str | None:
    """A warning if the answers are not clearly better than the same answers in a random order."""
    answers, labels, count = Counter(predicted), Counter(truth), len(truth)
    if len(labels) < 2:  # every order is then as good as any other
        return None
    accuracy = sum(answer == label for answer, label in zip(predicted, truth, strict=True)) / count
    chance = sum(answers[label] * labels[label] for label in labels) / count**2
    noise = 2 * math.sqrt(chance * (1 - chance) / count)
    if accuracy > chance + max(noise, _LEAST_LEAD * (1 - chance)):
        return None
    found = (
        f"The model is near or below chance: it is right for {accuracy:.0%} of {count:,} held-out "
        f"texts, where guessing gets {chance:.0%}."
    )
    commonest, times = answers.most_common(1)[0]
    if commonest and times >= _COLLAPSE_SHARE * count:
        found += f" Its answers have collapsed to {commonest}, which --set offsets=true may mend."
    return (
        f"{found} Train on more writers, with texts like these. To fine-tune a transformer, "
        "try more epochs, another learning_rate, or --method distilled."
    )


def result_warnings(table: ScoreTable) -> list[str]:
    truth, answers, known = table.column("label"), table.top_labels(), table.known_positions()
    near_chance = chance_warning([answers[row] for row in known], [truth[row] for row in known])
    warnings = [table.details.get("caution"), near_chance, *_data_warnings(table), *_run_warnings(table)]
    return [warning for warning in warnings if warning]


def _data_warnings(table: ScoreTable) -> Iterator[str]:
    if blank := table.top_labels().count(None):
        yield f"No L1 was named for {blank:,} document(s). They count as wrong, outside the confusion matrix."
    if anonymous := table.rows["author"].null_count:
        yield (
            f"{anonymous:,} document(s) have no author id, so one writer may be on both sides, "
            "and the intervals treat each text as a writer. Name the column with --author-column."
        )
    if (writers := len(set(table.writers()[table.known_positions()]))) < _FEWEST_FOR_INTERVALS:
        yield f"The figures rest on {writers} writer(s), so they are less sure than their intervals say."
    if unknown := table.unknown_labels():
        listed = ", ".join(f"{label} ({count:,})" for label, count in unknown.most_common())
        yield f"Documents of L1s that the model does not know are left out of the figures: {listed}."
    if SYNTHETIC.intersection(table.column("corpus")):
        yield "The texts are synthetic. These figures say nothing about real learners."
    if measure_name(table.column("corpus")) == "agreement":
        yield "The labels are model-labelled, so these figures show only agreement with that model."


def leak_warnings(table: ScoreTable) -> Iterator[str]:
    leaks = recorded_leaks([table])
    if table.origin == "in-sample":
        yield "These are scores of texts that the model was trained on, so the figures are too high."
    if splits := leaks.get("splits"):
        yield (
            f"Protocol {splits['protocol']} leaks: {splits['leak']}. "
            "These figures are too high, and serve only to reproduce a published table."
        )
    if overlap := leaks.get("overlap"):
        yield (
            f"The data overlaps the model's training data in {overlap['authors']:,} author(s) and "
            f"{overlap['texts']:,} text(s), so these figures are too high."
        )


def _run_warnings(table: ScoreTable) -> Iterator[str]:
    yield from leak_warnings(table)
    if left_out := table.details.get("left_out"):
        yield f"{left_out:,} text(s) are left out, as they or their writers were seen in training."
    if table.details.get("unchecked"):
        yield (
            "Whether the model has seen these writers is unchecked. That takes its .work folder, "
            "and authors who are named alike here and in its training data."
        )
    if dropped := table.details.get("dropped_from_training"):
        yield f"{dropped:,} text(s) on both sides of a split were dropped from the training side."
    if adapted := table.details.get("adapted"):
        assumed = "the given mix of L1s" if adapted["mix"] else "that its L1s are equally common"
        mix = "whose mix of L1s was estimated" if adapted.get("mix_estimated") else f"assuming {assumed}"
        yield (
            f"The model was adapted to {adapted['texts']:,} unlabelled target texts, {mix}. "
            "Its probabilities and sets were calibrated on the training corpus only."
        )
