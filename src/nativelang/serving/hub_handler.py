"""Answer requests to a hosted model. A pushed model's handler.py calls this, or runs it as a program."""

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from nativelang.answers.verdict import PredictSettings
from nativelang.core import InputError
from nativelang.identifier import Identifier
from nativelang.serving.query import answer_query


def answer_request(identifier: Identifier, request: Any) -> list[dict[str, Any]]:
    """One row per text of `{"inputs": ..., "parameters": ...}`, as `predict` writes them."""
    texts = request.get("inputs") if isinstance(request, Mapping) else None
    if not isinstance(texts, str | list):
        raise InputError('The request has no texts. Send {"inputs": "a text"}, or a list of texts.')
    if not isinstance(parameters := request.get("parameters") or {}, Mapping):
        raise InputError('The parameters are not an object. Send them as in {"min_words": 20}.')
    body = {**parameters, "texts": [texts] if isinstance(texts, str) else texts}
    return answer_query(identifier, PredictSettings(), body)


def _answer_lines(folder: str) -> None:
    """A line of JSON on standard output for each one on standard input."""
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # so that nothing which a library prints is taken for a reply
        identifier = Identifier.from_pretrained(folder)
        for line in sys.stdin:
            try:
                reply: dict[str, Any] = {"rows": answer_request(identifier, json.loads(line))}
            except Exception as error:  # one that is too large for the GPU must not end the rest
                reply = {"error": str(error)}
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    _answer_lines(sys.argv[1])
