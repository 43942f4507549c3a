"""Answer one request to a hosted model. A pushed model's handler.py calls this."""

import json
from collections.abc import Mapping
from typing import Any

from nativelang.core.answers.decisions import PredictSettings
from nativelang.core.errors import InputError, suggest
from nativelang.identifier import Identifier
from nativelang.prediction.columns import output_columns

_PER_TEXT = ("ids", "authors")
# A value of the right shape for each keyword of `Identifier.predict`.
EXAMPLES: dict[str, Any] = {
    "ids": ["a", "b"],
    "authors": ["Ann", "Ann"],
    "min_words": 20,
    "min_confidence": 0.6,
    "any_language": True,
    "candidates": ["French", "German"],
    "prior": {"French": 0.6},
    "coverage": 0.9,
    "likelihood_ratio": ["French", "German"],
    "explain": True,
    "strangeness": True,
    "family": True,
}


def _is_like(value: Any, example: Any) -> bool:
    if isinstance(example, dict):
        return isinstance(value, dict) and all(_is_like(share, 0.5) for share in value.values())
    if isinstance(example, list):
        return isinstance(value, list) and not any(isinstance(part, list | dict) for part in value)
    return isinstance(value, bool) if isinstance(example, bool) else type(value) in (int, float)


def _checked(parameters: Any) -> dict[str, Any]:
    """The parameters that are not null. Unchecked, the string "false" would count as true."""
    if not isinstance(parameters, Mapping):
        raise InputError('The parameters are not an object. Send them as in {"min_words": 20}.')
    for name, value in parameters.items():
        if name not in EXAMPLES:
            raise InputError(f"There is no parameter {name!r}. {suggest(name, EXAMPLES)}")
        if value is not None and not _is_like(value, EXAMPLES[name]):
            example = json.dumps({name: EXAMPLES[name]})
            raise InputError(f"The parameter {name} has the wrong type. Send it as in {example}.")
    return {name: value for name, value in parameters.items() if value is not None}


def answer_request(identifier: Identifier, request: Any) -> list[dict[str, Any]]:
    """One row per text of `{"inputs": ..., "parameters": ...}`, as `predict` writes them."""
    texts = request.get("inputs") if isinstance(request, Mapping) else None
    if not isinstance(texts, str | list):
        raise InputError('The request has no texts. Send {"inputs": "a text"}, or a list of texts.')
    parameters = _checked(request.get("parameters") or {})
    settings = PredictSettings(**{name: value for name, value in parameters.items() if name not in _PER_TEXT})
    return [*map(output_columns(identifier, settings).row, identifier.predict(texts, **parameters))]
