"""Answer one request to a hosted model. A pushed model's handler.py calls this."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from nativelang.core.decisions import PredictSettings
from nativelang.core.errors import InputError, first_line, suggest
from nativelang.identifier import Identifier
from nativelang.workflows.layout import Layout

_PER_TEXT = ("ids", "authors")


def answer_request(identifier: Identifier, request: Any) -> list[dict[str, Any]]:
    """One row per text of `{"inputs": ..., "parameters": ...}`, as `predict` writes them."""
    texts = request.get("inputs") if isinstance(request, Mapping) else None
    if not isinstance(texts, str | list):
        raise InputError('The request has no texts. Send {"inputs": "a text"}, or a list of texts.')
    parameters = request.get("parameters") or {}
    if not isinstance(parameters, Mapping):
        raise InputError('The parameters are not an object. Send them as in {"min_words": 20}.')
    known = [*_PER_TEXT, *(field.name for field in fields(PredictSettings))]
    if unknown := [name for name in parameters if name not in known]:
        raise InputError(f"There is no parameter {unknown[0]!r}. {suggest(unknown[0], known)}")
    try:
        settings = PredictSettings(**{name: parameters[name] for name in parameters if name not in _PER_TEXT})
        predictions = identifier.predict(texts, **parameters)
    except TypeError as error:
        if not parameters:
            raise
        raise InputError(f"A parameter has the wrong type ({first_line(error)}). Check each one.") from error
    return [*map(Layout(identifier.labels, settings.fields()).row, predictions)]
