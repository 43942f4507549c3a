"""What a user can ask of `Identifier.predict`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nativelang import Identifier, InputError
from nativelang.answers.calibration import Calibration
from nativelang.core.documents import column, from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.evaluation.evaluate import score_documents
from nativelang.fitting import calibrate
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import fit, train
from nativelang.stacking.linear.baselines import NaiveBayes
from nativelang.text.preprocessing import Preprocessing

TEXT = "I think that the hotel is very good. Last week my sister wrote to me about her informations."
GERMAN = "Letzten Sommer habe ich meine Tante besucht, die am Meer wohnt. Wir sind jeden Morgen geschwommen."


@pytest.fixture(scope="module")
def model(ngram_model):
    return Identifier.from_pretrained(ngram_model)


@pytest.fixture(scope="module")
def posts():
    """Short texts by new writers, eight each."""
    return from_rows(synthetic_rows(writers=12, texts=8, sentences=2, seed=3))


def chances(prediction):
    return np.array(list(prediction.probabilities.values()))


def accuracy(predictions, documents):
    return np.mean(
        [one.label == label for one, label in zip(predictions, column(documents, "label"), strict=True)]
    )


def test_texts_far_shorter_than_the_training_texts_are_calibrated(model, posts):
    answers = model.predict(column(posts, "text"), coverage=0.9, min_words=1, min_confidence=0)
    assert np.mean([chances(answer).max() for answer in answers]) == pytest.approx(
        accuracy(answers, posts), abs=0.08
    )
    covered = [
        label in answer.label_set for answer, label in zip(answers, column(posts, "label"), strict=True)
    ]
    assert 0.85 < np.mean(covered) < 0.96
    assert all(answer.label_set[0] == answer.label for answer in answers)


def test_pasting_a_text_ten_times_changes_nothing(model):
    once, tenfold = model.predict([TEXT, "\n\n".join([TEXT] * 10)], likelihood_ratio=("French", "German"))
    assert replace(tenfold, id=once.id) == once
    assert model.predict("Hello there my friend. " * 10)[0].status == "too_short"


def test_a_prior_multiplies_the_odds_and_leaves_the_ratio_alone(model):
    (plain,) = model.predict(TEXT, likelihood_ratio=["fr", "GER"])
    (weighted,) = model.predict(TEXT, likelihood_ratio=["fr", "GER"], prior={"es": 0.6})
    expected = chances(plain) * [0.1, 0.1, 0.1, 0.1, 0.6]
    assert chances(weighted) == pytest.approx(expected / expected.sum())
    assert weighted.likelihood_ratio == plain.likelihood_ratio
    counts = dict(zip(model.labels, [5, 5, 5, 5, 30], strict=True))
    assert chances(model.predict(TEXT, prior=counts)[0]) == pytest.approx(chances(weighted))


def test_a_prior_can_be_counted_with_pandas(model):
    counted = pd.Series(["Spanish", "Spanish", "Spanish", "French"]).value_counts(normalize=True)
    assert model.predict(TEXT, prior=counted) == model.predict(TEXT, prior={"es": 0.75, "fr": 0.25})


def test_candidates_share_all_the_probability(model):
    (plain,), (narrow,) = (
        model.predict(TEXT),
        model.predict(TEXT, candidates=["ja", "russian"], coverage=0.999),
    )
    expected = chances(plain) * [0, 0, 1, 1, 0]
    assert chances(narrow) == pytest.approx(expected / expected.sum())
    assert sorted(narrow.label_set) == ["Japanese", "Russian"] and narrow.label == narrow.label_set[0]


def test_a_ratio_stops_at_what_twelve_writers_can_show(model, new_learners):
    answers = model.predict(column(new_learners, "text"), likelihood_ratio=("French", "German"))
    ratios = [answer.likelihood_ratio for answer in answers]
    assert (min(ratios), max(ratios)) == pytest.approx((1 / 13, 13))
    assert np.median(ratios[:16]) > 5 and np.median(ratios[16:32]) < 1 / 5


def test_an_uncertain_answer_keeps_its_probabilities(model, new_learners):
    text = new_learners[0]["text"]
    (plain,), (unsure,) = model.predict(text), model.predict(text, min_confidence=1)
    assert unsure == replace(plain, status="uncertain", label=None, doubt="low_confidence")
    assert model.predict(text, min_confidence=chances(plain).max()) == [plain]


def test_another_language_gets_no_label_unless_the_check_is_off(model):
    assert model.languages == ["English"]
    refused, answered = model.predict([GERMAN, TEXT])
    assert (refused.status, refused.label, refused.probabilities) == ("wrong_language", None, None)
    assert answered.probabilities == model.predict(TEXT)[0].probabilities
    assert model.predict(GERMAN, any_language=True)[0].probabilities


def test_a_model_of_german_texts_refuses_english():
    orders = (np.random.default_rng(seed).permutation(GERMAN.split()) for seed in range(8))
    rows = [
        {"id": str(number), "label": "AB"[number % 2], "corpus": "made", "text": " ".join(words)}
        for number, words in enumerate(orders)
    ]
    answers = fit(from_rows(rows), Plan()).predict([GERMAN, TEXT], min_confidence=0)
    assert [answer.status for answer in answers] == ["ok", "wrong_language"]


def test_pooling_an_authors_texts_is_more_accurate(model, posts):
    texts, authors = column(posts, "text"), column(posts, "author")
    pooled = model.predict(texts, authors=authors, min_confidence=0)
    assert accuracy(pooled, posts) > accuracy(model.predict(texts, min_confidence=0), posts) + 0.1
    assert len({(author, answer.label) for author, answer in zip(authors, pooled, strict=True)}) == 60
    backwards = model.predict(texts[::-1], authors=authors[::-1])[::-1]
    assert [one.probabilities for one in backwards] == [one.probabilities for one in pooled]


def test_pooling_counts_a_text_once_and_leaves_out_what_cannot_be_read(model):
    texts = [TEXT, TEXT, GERMAN, "", "I think that it is", "a very good hotel for us", "Hello", "Hello you"]
    answers = model.predict(texts, authors=["a", "a", "a", "a", "b", "b", None, None], min_confidence=0)
    statuses = ["ok", "ok", "wrong_language", "empty", "ok", "ok", "too_short", "too_short"]
    assert [(answer.id, answer.status) for answer in answers] == list(zip("12345678", statuses, strict=True))
    assert answers[1].probabilities == model.predict(TEXT)[0].probabilities


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"candidates": ["Germn", "French"]}, "Did you mean 'German'"),
        ({"candidates": ["German", "de"]}, "two different candidates"),
        ({"prior": {"German": 3}}, "adds up to 3"),
        ({"prior": {"German": float("nan")}}, "Give a number"),
        ({"prior": {"German": -1}}, "0 or more"),
        ({"prior": {"German": 0.1, "de": 0.1}}, "twice"),
        ({"prior": {"German": 1}, "candidates": ["French", "Spanish"]}, "no L1 possible"),
        ({"coverage": 90}, "such as 0.9"),
        ({"min_confidence": 60}, "at most 1"),
        ({"likelihood_ratio": ["German"]}, "two different L1s"),
        ({"authors": ["a", "b"]}, "2 authors for 1 texts"),
    ],
)
def test_a_mistaken_setting_is_explained(model, settings, words):
    with pytest.raises(InputError, match=words):
        model.predict(TEXT, **settings)


def test_an_uncalibrated_model_gives_no_sets(model):
    with pytest.raises(InputError, match="not calibrated"):
        replace(model, calibration=Calibration()).predict(TEXT, coverage=0.9)


def test_a_masked_model_cannot_read_the_l1_off_a_country(tmp_path):
    homes = {"Spanish": "Spain", "Japanese": "Japan"}
    rows = synthetic_rows(writers=8, texts=1, sentences=3, labels=list(homes))
    documents = from_rows(row | {"text": f"I am from {homes[row['label']]}. {row['text']}"} for row in rows)
    texts = ["I am from Spain", "I am from Japan"]
    assert [one.label for one in fit(documents, Plan()).predict(texts, min_words=1)] == list(homes)

    train(documents, Plan(mask=True), tmp_path / "model")
    masked = Identifier.from_pretrained(tmp_path / "model")
    spain, japan = masked.predict(texts, min_words=1)
    assert spain.probabilities == japan.probabilities is not None
    # Training saw no country either.
    unmasked = replace(masked, preprocessing=Preprocessing())
    spain, japan = unmasked.predict(texts, min_words=1)
    assert chances(spain) == pytest.approx(chances(japan), abs=0.03)


def test_predict_and_evaluate_give_the_same_probabilities(model, new_learners):
    documents = from_rows(
        row | {"text": f"{row['text']} " * (1 + len(row["text"]) % 3)} for row in new_learners
    )
    predicted = np.array([*map(chances, model.predict(column(documents, "text")))])
    assert np.exp(score_documents(model, documents).scores) == pytest.approx(predicted)


def test_calibration_takes_a_bounded_sample_that_keeps_the_rare_l1s(learners, monkeypatch):
    monkeypatch.setattr(calibrate, "_MOST_TEXTS", 30)
    held_out = fit(learners.select([*range(6), *range(36, 108)]), Plan()).history.scores
    assert (len(held_out), held_out.column("label").count("French")) == (30, 6)


def test_a_method_that_is_refitted_is_calibrated_before_it_sees_the_held_out_writers(learners, monkeypatch):
    real, surprises = NaiveBayes.score, []
    monkeypatch.setattr(NaiveBayes, "fit", remembering(NaiveBayes.fit))
    monkeypatch.setattr(
        NaiveBayes,
        "score",
        lambda method, texts: surprises.extend(t not in method.learnt for t in texts) or real(method, texts),
    )
    fitted = fit(learners, Plan("naive-bayes"))
    assert len(surprises) >= len(fitted.history.scores) > 0 and all(surprises)
    assert fitted.method.learnt == set(column(learners, "text"))


def remembering(real):
    def fit(method, train, *others):
        method.learnt = set(column(train, "text"))
        real(method, train, *others)

    return fit


@pytest.mark.parametrize("form", ["frame", "dataset", "batch", "rows", "arrow"])
def test_a_table_gets_the_answers_of_its_texts_under_its_ids(model, new_learners, form):
    table = {
        "frame": new_learners.to_pandas(),
        "dataset": new_learners,
        "batch": new_learners[:],
        "rows": new_learners.to_list(),
        "arrow": new_learners.data.table,
    }[form]
    assert model.predict(table) == model.predict(column(new_learners, "text"), ids=column(new_learners, "id"))


def test_predict_works_inside_a_map_of_batches_or_of_rows(model, new_learners):
    def label(given):
        return {"guess": [answer.label for answer in model.predict(given)]}

    few, expected = new_learners.select(range(6)), label(new_learners[:6]["text"])["guess"]
    assert few.map(label, batched=True, batch_size=4, new_fingerprint="a")["guess"][:] == expected
    assert few.map(label, new_fingerprint="b")["guess"][:] == [[one] for one in expected]


def test_a_row_of_a_frame_is_one_text_and_a_column_is_many(model, new_learners):
    frame = new_learners.to_pandas().head(3).set_index("author", drop=False)
    assert [model.predict(row)[0] for _, row in frame.iterrows()] == model.predict(frame)
    assert len(model.predict(frame["text"])) == 3


def test_a_blank_cell_keeps_its_row_and_the_text_column_can_be_named(model):
    frame = pd.DataFrame({"Aufsatz": [TEXT, None, TEXT]}, index=[7, 3, 5])
    assert [one.status for one in model.predict(frame, text_column="Aufsatz", min_confidence=0)] == [
        "ok",
        "empty",
        "ok",
    ]
    assert model.predict(frame.iloc[:0], text_column="Aufsatz") == []


@pytest.mark.parametrize(
    "kind",
    [
        pd.DataFrame,
        dict,
        lambda cells: pd.DataFrame(cells).columns,
        dict.keys,
        lambda cells: {"train": pd.DataFrame(cells)},
    ],
)
def test_the_names_of_columns_are_never_labelled(model, kind):
    with pytest.raises(InputError, match=r"no text column|cannot be labelled"):
        model.predict(kind({TEXT: [1, 2]}))
