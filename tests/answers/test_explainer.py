"""What `explain` says of a text, for each sort of method."""

import random
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.neural import few_learners, fitted
from support.tiny_models import tiny_bert, tiny_gpt2

from nativelang import Identifier
from nativelang.answers import explanation as explanations
from nativelang.answers.calibration import Affine, Calibration
from nativelang.answers.explanation import attribute
from nativelang.core.documents import column, from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.methods.attribution import Tokens, origins
from nativelang.methods.registry import method_class, method_options
from nativelang.text.preprocessing import Preprocessing

LABELS = ["French", "German", "Spanish"]
TEXTS = [row["text"] for row in synthetic_rows(writers=3, texts=1, labels=LABELS, seed=5)]
AWKWARD = (
    'Well , I DON\'T think, that "the job" is 2.5 good things!\nIs a naïve well-known café… cannot you ?'
)
CALIBRATION = Calibration(Affine([0.2, -0.3, 0.1], [0.5, 1.0, 1.5]), temperature=0.3)
AS_TYPED = Preprocessing(typography="kept")

LINEAR = {
    "ngram": ("ngram", {}),
    "naive Bayes": ("naive-bayes", {}),
    "one against the rest": ("svm", {"scheme": "rest"}),
    "lemmas": ("ridge", {"features": "lemma1-2"}),
    "function words": ("ridge", {"features": "function1-2"}),
    "tags": ("ridge", {"features": "skeleton1-3"}),
    "sentences": ("ridge", {"features": "word1-2+pair2", "unit": "sentence"}),
    "stack": ("stack", {"members": "ngram,ridge features=pos1-2"}),
}
OCCLUDED = {
    "pairs": ("svm", {}),
    "mlp": ("mlp", {"hidden": 16, "epochs": 60}),
    "votes": ("ridge", {"features": "word1-2", "unit": "sentence", "pooling": "vote"}),
    "bagged stack": ("stack", {"members": "ngram,ridge", "bags": 2}),
}


@pytest.fixture(scope="module")
def identifiers():
    train, made = from_rows(synthetic_rows(writers=8, texts=2, labels=LABELS)), {}
    for form, (name, options) in (LINEAR | OCCLUDED).items():
        method = method_class(name)(LABELS, method_options(name, options))
        method.fit(train, None, None)
        made[form] = Identifier(name, method, AS_TYPED, CALIBRATION)
    return made


@pytest.fixture(scope="module")
def identifier(ngram_model):
    return Identifier.from_pretrained(ngram_model)


def score(identifier, text, label):
    """The label's mean log odds against the others, by way of `score` and the calibration alone."""
    raw = identifier.method.pooled(identifier.method.score([text]))
    logs = identifier.calibration.log_probabilities(raw, Preprocessing.words([text]))[0]
    own = identifier.labels.index(label)
    return logs[own] - np.delete(logs, own).mean()


def top_evidence(identifier, text, **asked):
    return identifier.predict(text, explain=True, **asked)[0].explanation.evidence[0]


def without(text, spans):
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return " ".join(text.split())


def assert_adds_up(identifier, kind):
    for text in (TEXTS[0], AWKWARD):
        [prediction] = identifier.predict(text, explain=True)
        assert prediction.explanation.kind == kind
        for evidence in prediction.explanation.evidence:
            words = sum(span.weight for span in evidence.spans) + evidence.rest
            total, of_nothing = score(identifier, text, evidence.label), score(identifier, "", evidence.label)
            assert words == pytest.approx(total - of_nothing, abs=1e-4)
            assert (evidence.score, evidence.baseline) == pytest.approx((total, of_nothing), abs=1e-4)


def assert_top_spans_matter_most(identifier):
    chance, top, random_words = random.Random(0), [], []
    for text in TEXTS:
        evidence, tokens = top_evidence(identifier, text), Tokens(text)
        strongest = evidence.supporting[:4]
        count = sum(len(Tokens(span.text)) for span in strongest)
        drawn = chance.sample([*zip(tokens.starts, tokens.ends, strict=True)], count)
        for drops, spans in ((top, [(span.start, span.end) for span in strongest]), (random_words, drawn)):
            drops.append(evidence.score - score(identifier, without(text, spans), evidence.label))
    assert np.mean(top) > max(2 * np.mean(random_words), 0)
    assert np.mean(np.greater(top, random_words)) > 0.75


@pytest.mark.parametrize("form", LINEAR)
def test_linear_contributions_add_up_to_the_calibrated_score(identifiers, form):
    assert_adds_up(identifiers[form], "linear")


@pytest.mark.parametrize("form", ["ngram", "stack", "sentences", "pairs", "mlp", "bagged stack"])
def test_deleting_the_top_spans_lowers_the_score_more_than_deleting_random_words(identifiers, form):
    assert_top_spans_matter_most(identifiers[form])


@pytest.mark.parametrize("form", OCCLUDED)
def test_a_method_that_is_no_sum_of_parts_does_not_claim_exact_weights(identifiers, form):
    assert identifiers[form].predict(AWKWARD, explain=True)[0].explanation.kind == "occlusion"


def test_language_models_are_explained_by_their_tokens_losses(tmp_path):
    method = fitted("multi-lm", tiny_gpt2(tmp_path, column(few_learners(), "text")), epochs=1, top_layers=1)
    identifier = Identifier("multi-lm", method, AS_TYPED, replace(CALIBRATION, temperature=0.01))
    assert_adds_up(identifier, "token-loss")
    assert_top_spans_matter_most(identifier)


def test_a_transformer_is_explained_by_occlusion_at_a_bounded_cost(tmp_path, monkeypatch):
    method = fitted(
        "classifier", tiny_bert(tmp_path, column(few_learners(), "text")), epochs=1, max_tokens=128
    )
    sentence = "I think, that the job depends of the salary"
    values = attribute(method, Tokens(sentence)).values
    whole, deleted = method.score([sentence, "I think that the job depends of the salary"]).scores
    assert values[2] == pytest.approx(whole - deleted, abs=1e-6) and values[2].any()

    assert_top_spans_matter_most(Identifier("classifier", method, calibration=Calibration(temperature=0.01)))

    scored, score_texts, text = [], method.score, " ".join(TEXTS[:3])
    monkeypatch.setattr(method, "score", lambda texts: scored.extend(texts) or score_texts(texts))
    assert attribute(method, Tokens(text)).values.any(axis=1).all()
    assert sum(map(len, scored)) <= 33 * len(text)


def test_a_planted_error_speaks_for_its_l1_and_against_another(identifier):
    text = "Last week my sister wrote to me about her job. The choice depends of the salary."
    [prediction] = identifier.predict(text, explain=True, candidates=["Spanish", "German"])
    spanish, german = prediction.explanation.evidence
    assert spanish.label == "Spanish" and "of" in spanish.supporting[0].text.split()
    assert german.opposing[0].text == spanish.supporting[0].text
    odds = prediction.probabilities["Spanish"] / prediction.probabilities["German"]
    assert spanish.score == pytest.approx(np.log(odds))


def test_the_temperature_for_the_texts_length_scales_the_weights_and_the_prior_does_not(identifiers):
    plain = identifiers["ngram"]
    first = top_evidence(plain, TEXTS[0])
    warmer = replace(plain, calibration=replace(CALIBRATION, lengths=[5, 20], factors=[1, 2]))
    assert top_evidence(warmer, TEXTS[0]).spans[0].weight == pytest.approx(first.spans[0].weight / 2)
    favoured = top_evidence(plain, TEXTS[0], prior={first.label: 0.9})
    assert favoured.spans == first.spans
    assert favoured.baseline == pytest.approx(first.baseline + np.log(0.9 / 0.05))


@pytest.mark.parametrize("steps", [Preprocessing(), Preprocessing("social", mask=True)])
def test_spans_lie_in_the_text_as_it_was_given(identifier, steps):
    identifier = replace(identifier, preprocessing=steps)
    text = "I live in New York now. The choice depends of the job, and people is happy with the market."
    messy = "\ufeff \r\n" + text.replace(" ", "\t  ").replace("choice", "cho\xadice")
    expected = top_evidence(identifier, text).spans
    for form in (messy, "\n".join([text] * 10)):
        spans = top_evidence(identifier, form).spans
        assert all(form[span.start : span.end] == span.text for span in spans)
        assert spans[0].text.split() == expected[0].text.split() and spans[0].end < len(messy)
        assert spans[0].weight == pytest.approx(expected[0].weight)


def test_a_mask_is_traced_to_the_whole_name():
    text = "An Italian from  New York met me"
    masked = Tokens(Preprocessing(mask=True)(text))
    found = [text[start:end] for start, end in origins(masked, Tokens(text))]
    assert found[masked.words.index("from") + 1 :] == ["New York", "met", "me"]


def test_a_long_run_of_one_mark_is_aligned_without_comparing_every_pair():
    text = "Hel\xadlo you " + "!" * 50_000 + " Bye"
    spans = origins(Tokens(text.replace("\xad", "")), Tokens(text))
    assert [text[start:end] for start, end in spans[[0, 1, 2, -1]]] == ["Hel\xadlo", "you", "!", "Bye"]


def test_a_long_text_is_aligned_in_short_stretches(monkeypatch):
    words = random.Random(0).choices(Tokens("we went to the sea and it was a long day").words, k=6000)
    text = " ".join("New York" if at % 40 == 20 else word for at, word in enumerate(words))
    masked, pairs = Tokens(text.replace("New York", "X")), []

    def matcher(junk, first, second):
        pairs.append(len(first) * len(second))
        return SequenceMatcher(junk, first, second)

    monkeypatch.setattr("nativelang.methods.attribution.SequenceMatcher", matcher)
    found = [text[start:end] for start, end in origins(masked, Tokens(text))]
    assert found == [word.replace("X", "New York") for word in masked.words]
    assert sum(pairs) < 100 * len(words)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.text("ab I'n.t\n\u200b\u0301İ中😀\ud800", max_size=40))
def test_any_text_is_covered_by_its_segments_exactly(identifiers, text):
    for form in ("ngram", "tags", "sentences"):
        [prediction] = identifiers[form].predict(text, explain=True, min_words=1)
        assert (prediction.explanation is None) == (prediction.probabilities is None)
        for evidence in prediction.explanation.evidence if prediction.explanation else []:
            assert "".join(part for part, _ in explanations.layered(text, evidence.spans)) == text


def test_the_texts_of_one_author_each_show_their_own_share_of_the_pooled_score(identifier):
    texts = [TEXTS[-1], None, TEXTS[-2]]
    first, missing, second = identifier.predict(texts, authors=["a", "a", "a"], explain=True)
    assert missing.explanation is None
    for text, prediction in ((texts[0], first), (texts[2], second)):
        spans = prediction.explanation.evidence[0].spans
        assert spans and all(text[span.start : span.end] == span.text for span in spans)
    assert first.explanation.evidence[0].baseline == second.explanation.evidence[0].baseline


def test_explaining_changes_no_answer_and_happens_only_on_request(identifier, monkeypatch):
    explained = identifier.predict([*TEXTS, "Too short."], explain=True)
    monkeypatch.setattr(explanations, "attribute", None)
    plain = identifier.predict([*TEXTS, "Too short."])
    assert [*map(replace, explained)] == plain  # `replace` copies all but the reasons and the explanation
    assert [bool(prediction.explanation) for prediction in explained] == [True] * len(TEXTS) + [False]


def test_a_text_too_long_to_explain_keeps_its_answer_and_gets_a_warning(identifier, monkeypatch, caplog):
    monkeypatch.setattr(explanations, "LONGEST", 100)
    [prediction] = identifier.predict(TEXTS[0], ids=["thesis"], explain=True)
    assert prediction.label and prediction.explanation is None and "thesis is not explained" in caplog.text
