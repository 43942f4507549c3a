"""What a reader of some results must know before trusting them."""

from collections import Counter
from collections.abc import Sequence

from nativelang.core.scores.table import ScoreTable

COLLAPSE_SHARE = 0.95
_FEWEST_FOR_COLLAPSE = 10
_FEWEST_FOR_INTERVALS = 20  # a bootstrap over fewer writers is too narrow, and over one it has no width


def collapse_warning(predicted: Sequence[str | None], truth: Sequence[str]) -> str | None:
    """A warning if nearly all of the answers are one L1, though the writers are not."""
    if len(predicted) < _FEWEST_FOR_COLLAPSE:
        return None
    label, count = Counter(predicted).most_common(1)[0]
    share = count / len(predicted)
    if (
        label is None
        or share < COLLAPSE_SHARE
        or share - truth.count(label) / len(truth) < 1 - COLLAPSE_SHARE
    ):
        return None
    return (
        f"Predictions have collapsed to one L1: {share:.0%} are {label}. "
        "Try more data or epochs, another learning rate, or --set offsets=true."
    )


def result_warnings(table: ScoreTable) -> list[str]:
    truth, answers = table.column("label"), table.top_labels()
    warnings = [table.details.get("caution"), collapse_warning(answers, truth)]
    if blank := answers.count(None):
        warnings.append(
            f"No L1 was named for {blank:,} document(s). They count as wrong, outside the confusion matrix."
        )
    if anonymous := table.rows["author"].null_count:
        warnings.append(
            f"{anonymous:,} document(s) have no author id, so one writer may be on both sides, "
            "and the intervals treat each text as a writer. Name the column with --author-column."
        )
    rows = enumerate(zip(table.column("author"), truth, strict=True))
    writers = len({author or row for row, (author, label) in rows if label in table.labels})
    if writers < _FEWEST_FOR_INTERVALS:
        warnings.append(
            f"The figures rest on {writers} writer(s), so they are less sure than their intervals say."
        )
    if unknown := Counter(label for label in truth if label not in table.labels):
        listed = ", ".join(f"{label} ({count:,})" for label, count in unknown.most_common())
        warnings.append(
            f"Documents of L1s that the model does not know are left out of the figures: {listed}."
        )
    if (splits := table.details.get("splits")) and splits.get("leak"):
        warnings.append(
            f"Protocol {splits['protocol']} leaks: {splits['leak']}. "
            "These figures are too high, and serve only to reproduce a published table."
        )
    if (overlap := table.details.get("overlap")) and any(overlap.values()):
        warnings.append(
            f"The data overlaps the model's training data in {overlap['authors']:,} author(s) and "
            f"{overlap['texts']:,} text(s), so these figures are too high."
        )
    if dropped := table.details.get("dropped_from_training"):
        warnings.append(f"{dropped:,} text(s) on both sides of a split were dropped from the training side.")
    if adapted := table.details.get("adapted"):
        mix = (
            "assuming the given mix of L1s" if adapted["mix"] else "assuming that its L1s are equally common"
        )
        if adapted.get("mix_estimated"):
            mix = "whose mix of L1s was estimated"
        warnings.append(
            f"The model was adapted to {adapted['texts']:,} unlabelled target texts, {mix}. "
            "Its probabilities and sets were calibrated on the training corpus only."
        )
    if "synthetic" in table.column("corpus"):
        warnings.append("The texts are synthetic. These figures say nothing about real learners.")
    return [warning for warning in warnings if warning]
