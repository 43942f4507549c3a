"""One request to a hosted model."""

import json

import pytest

from nativelang import Identifier, InputError
from nativelang.answers.verdict import PredictSettings
from nativelang.serving.hub_handler import answer_request

EXAMPLES = {
    "ids": ["a", "b"],
    "authors": ["Ann", "Ann"],
    "min_words": 20,
    "min_confidence": 0.6,
    "any_language": True,
    "keep_all_words": True,
    "candidates": ["French", "German"],
    "prior": {"French": 0.6},
    "coverage": 0.9,
    "likelihood_ratio": ["French", "German"],
    "explain": True,
    "strangeness": True,
    "family": True,
}


def test_a_request_gets_the_rows_of_predict_with_its_parameters(cli, ngram_model, new_learners):
    identifier, text = Identifier.from_pretrained(ngram_model), new_learners[0]["text"]
    expected = json.loads(cli("predict", ngram_model, "--text", text, "--coverage", 0.9).out)
    assert answer_request(identifier, {"inputs": text, "parameters": {"coverage": 0.9}}) == [expected]
    [row] = answer_request(identifier, {"inputs": [None], "parameters": {"ids": ["a"]}})
    assert row == {
        "id": "a",
        "status": "empty",
        "label": None,
        "doubt": None,
        "unfamiliar": None,
        "words_set_aside": 0,
        "probabilities": None,
    }


def test_a_request_takes_every_keyword_of_predict_and_null_for_its_default(ngram_model, new_learners):
    identifier, request = Identifier.from_pretrained(ngram_model), {"inputs": new_learners[:2]["text"]}
    assert set(EXAMPLES) == {"ids", "authors", *vars(PredictSettings())}
    assert [row["id"] for row in answer_request(identifier, request | {"parameters": EXAMPLES})] == ["a", "b"]
    nulls = request | {"parameters": dict.fromkeys(EXAMPLES)}
    assert answer_request(identifier, nulls) == answer_request(identifier, request)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, "no texts"),
        ("text", "no texts"),
        ({"inputs": [3]}, "valid string"),
        ({"inputs": "x", "parameters": [1]}, "not an object"),
        ({"inputs": "x", "parameters": {"min_word": 1}}, "Did you mean 'min_words'"),
        ({"inputs": "x", "parameters": {"coverage": "most"}}, "coverage: .* valid number"),
        ({"inputs": "x", "parameters": {"prior": ["French"]}}, "prior: .* valid dictionary"),
        ({"inputs": "x", "parameters": {"prior": {"French": "half"}}}, "prior.French: .* valid number"),
        ({"inputs": "x", "parameters": {"any_language": "false"}}, "any_language: .* valid boolean"),
        ({"inputs": ["x", "y"], "parameters": {"ids": "ab"}}, "ids: .* valid list"),
    ],
)
def test_a_bad_request_is_told_why(ngram_model, body, message):
    with pytest.raises(InputError, match=message):
        answer_request(Identifier.from_pretrained(ngram_model), body)
