"""Predictions as a table, for a person at a terminal."""

from collections.abc import Iterable, Sequence

from nativelang.identifier import Prediction

_SHOWN = 3


def printable(text: str) -> str:
    """The user's text without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def print_table(predictions: Iterable[Prediction], labels: Sequence[str]) -> None:
    width = max(map(len, [*labels, "label"]))
    print(f"{'id':<12} {'status':<14} {'label':<{width}}  likeliest L1s")
    for prediction in predictions:
        ranked = sorted((prediction.probabilities or {}).items(), key=lambda pair: -pair[1])
        top = ", ".join(f"{label} {probability:.2f}" for label, probability in ranked[:_SHOWN])
        print(
            printable(
                f"{prediction.id:<12} {prediction.status:<14} {prediction.label or '-':<{width}}  {top}"
            )
        )
    print(printable(f"The model knows only these L1s: {', '.join(labels)}."))
