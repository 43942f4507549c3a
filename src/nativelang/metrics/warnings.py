"""What a reader of some results must know before trusting them."""

import math
from collections import Counter
from collections.abc import Sequence

from nativelang.core.documents import SYNTHETIC
from nativelang.metrics.score_files import ScoreTable

_LEAST_LEAD = 0.05  # over guessing, as a share of the lead that a perfect model has
_COLLAPSE_SHARE = 0.95
_FEWEST_FOR_INTERVALS = 20  # a bootstrap over fewer writers is too narrow, and over one it has no width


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
    truth, answers = table.column("label"), table.top_labels()
    known = [row for row, label in enumerate(truth) if label in table.labels]
    near_chance = chance_warning([answers[row] for row in known], [truth[row] for row in known])
    warnings = [table.details.get("caution"), near_chance]
    if blank := answers.count(None):
        warnings.append(
            f"No L1 was named for {blank:,} document(s). They count as wrong, outside the confusion matrix."
        )
    if anonymous := table.rows["author"].null_count:
        warnings.append(
            f"{anonymous:,} document(s) have no author id, so one writer may be on both sides, "
            "and the intervals treat each text as a writer. Name the column with --author-column."
        )
    authors = table.column("author")
    writers = len({authors[row] or row for row in known})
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
    if left_out := table.details.get("left_out"):
        warnings.append(f"{left_out:,} text(s) are left out, as they or their writers were seen in training.")
    if table.details.get("unchecked"):
        warnings.append(
            "Whether the model has seen these writers is unchecked. That takes its .work folder, "
            "and authors who are named alike here and in its training data."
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
    if SYNTHETIC.intersection(table.column("corpus")):
        warnings.append("The texts are synthetic. These figures say nothing about real learners.")
    return [warning for warning in warnings if warning]
