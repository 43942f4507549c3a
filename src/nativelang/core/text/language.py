"""The language that a text is written in. py3langid is slow to load, so it waits for the first call."""

from functools import cache
from typing import Any

from nativelang.core.labels import normalise_label

_SAMPLE = 2000  # characters; more adds time and no accuracy


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def detect_language(text: str) -> tuple[str, float]:
    """The likeliest language, named as labels are ("English"), and its probability."""
    if len(text) > _SAMPLE:
        # The middle, because letters begin and end with names and addresses.
        start = (len(text) - _SAMPLE) // 2
        text = text[start : start + _SAMPLE]
    code, probability = _identifier().classify(text)
    return normalise_label(code), float(probability)
