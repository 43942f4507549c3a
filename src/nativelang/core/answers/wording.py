"""A verdict in plain words. The terminal, the workbook and the pages all take theirs from here."""

from nativelang.core.answers.decisions import Doubt, Prediction

DOUBTS: dict[Doubt, str] = {
    "no_answer": "The model named no first language",
    "no_sign": "No clear sign of another first language",
    "uncalibrated": "The model has met only synthetic text, so its probabilities are unchecked",
    "unfamiliar": "Unlike the texts that the model learnt from",
    "too_close": "Too close to call",
    "low_confidence": "Not sure enough",
}
# Why a text has no answer: in a word or two, and in full.
REASONS = {
    "uncertain": ("Uncertain", "No first language is named."),
    "empty": ("No text", "There is no text to read."),
    "too_short": ("Too short", "The text is too short to tell. It needs a few more sentences."),
    "too_long": ("Too long", "The text is too long. Give a part of it."),
    "wrong_language": ("In another language", "The text is not in the language that the model reads."),
}


def percent(probability: float) -> str:
    """Rounding never makes an estimate look certain or impossible."""
    return "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"


def ranked(prediction: Prediction) -> list[tuple[str, float]]:
    """The L1s with their probabilities, likeliest first, without those that the user ruled out."""
    possible = [pair for pair in (prediction.probabilities or {}).items() if pair[1]]
    return sorted(possible, key=lambda pair: -pair[1])


def leaders(prediction: Prediction) -> list[tuple[str, float]]:
    """The ranked L1s to show to a person. Those of a fluent text are noise, so it has none."""
    return [] if prediction.doubt == "no_sign" else ranked(prediction)


def likeliest(prediction: Prediction, count: int | None = None) -> str:
    """The first few leaders, with their probabilities."""
    return ", ".join(f"{label} ({percent(chance)})" for label, chance in leaders(prediction)[: count or 3])


def doubt_sentence(prediction: Prediction, leading: bool = True) -> str:
    """Why a scored text has no label, or that its label is of an unfamiliar text. Otherwise it is empty.

    `leading` adds the leading candidates, for a place that does not list them already.
    """
    if not prediction.doubt:
        return f"{DOUBTS['unfamiliar']}." if prediction.unfamiliar else ""
    sentences = [f"{DOUBTS[prediction.doubt]}."]
    if leading and leaders(prediction):
        sentences.append(f"Likeliest: {likeliest(prediction)}.")
    if prediction.family:
        sentences.append(f"The family is probably {prediction.family}.")
    return " ".join(sentences)


def verdict(prediction: Prediction) -> str:
    """The whole answer, in a line or two."""
    answer = doubt_sentence(prediction, leading=False)
    if prediction.label:
        answer = f"First language: probably {prediction.label}. {answer}".strip()
    if possible := len(leaders(prediction)):
        answer += f"\nLikeliest of {possible} languages: {likeliest(prediction)}."
    return answer or REASONS[prediction.status][1]


def ratio_in_words(prediction: Prediction) -> str:
    """The likelihood ratio, or nothing if there is none."""
    if prediction.likelihood_ratio is None:
        return ""
    return f"{prediction.likelihood_ratio:.3g}" + (" (at its cap)" if prediction.ratio_capped else "")
