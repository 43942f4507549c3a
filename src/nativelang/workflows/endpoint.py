"""Answer one request to a hosted model. A pushed model's handler.py calls this."""

import inspect
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from nativelang.core.errors import InputError, suggest
from nativelang.identifier import Identifier


def answer_request(identifier: Identifier, request: Any) -> list[dict[str, Any]]:
    """One row per text of `{"inputs": ..., "parameters": ...}`, as `predict` writes them."""
    texts = request.get("inputs") if isinstance(request, Mapping) else None
    if not isinstance(texts, str | list):
        raise InputError('The request has no texts. Send {"inputs": "a text"}, or a list of texts.')
    parameters = request.get("parameters") or {}
    if not isinstance(parameters, Mapping):
        raise InputError('The parameters are not an object. Send them as in {"min_words": 20}.')
    known = list(inspect.signature(identifier.predict).parameters)[1:]
    for name in parameters:
        if name not in known:
            raise InputError(f"There is no parameter {name!r}. {suggest(name, known)}")
    return [asdict(prediction) for prediction in identifier.predict(texts, **parameters)]
