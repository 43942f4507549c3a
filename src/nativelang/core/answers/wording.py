"""A verdict in plain words. The terminal, the workbook and the pages all take theirs from here."""

from nativelang.core.answers.decisions import Doubt, Prediction

_LEADING = 3

DOUBTS: dict[Doubt, str] = {
    "no_answer": "The model named no first language",
    "no_sign": "No clear sign of another first language",
    "uncalibrated": "The model has met only synthetic text, so its probabilities are unchecked",
    "unfamiliar": "Unlike the texts that the model learnt from",
    "too_close": "Too close to call",
    "low_confidence": "Not sure enough",
}


def percent(probability: float) -> str:
    """Rounding never makes an estimate look certain or impossible."""
    return "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"


def ranked(prediction: Prediction) -> list[tuple[str, float]]:
    """The L1s with their probabilities, likeliest first, without those that the user ruled out."""
    possible = [pair for pair in (prediction.probabilities or {}).items() if pair[1]]
    return sorted(possible, key=lambda pair: -pair[1])


def doubt_sentence(prediction: Prediction, leading: bool = True) -> str:
    """Why a scored text has no label, or that its label is of an unfamiliar text. Otherwise it is empty.

    `leading` adds the leading candidates, for a place that does not list them already.
    """
    if not prediction.doubt:
        return f"{DOUBTS['unfamiliar']}." if prediction.unfamiliar else ""
    sentences = [f"{DOUBTS[prediction.doubt]}."]
    # The leaders for a fluent text are noise, and to name them would suggest otherwise.
    if leading and prediction.doubt != "no_sign" and prediction.probabilities:
        candidates = (f"{label} ({percent(chance)})" for label, chance in ranked(prediction)[:_LEADING])
        sentences.append(f"Likeliest: {', '.join(candidates)}.")
    if prediction.family:
        sentences.append(f"The family is probably {prediction.family}.")
    return " ".join(sentences)


def ratio_in_words(prediction: Prediction) -> str:
    """The likelihood ratio, or nothing if there is none."""
    if prediction.likelihood_ratio is None:
        return ""
    return f"{prediction.likelihood_ratio:.3g}" + (" (at its cap)" if prediction.ratio_capped else "")
