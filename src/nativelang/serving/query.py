"""A request for predictions, as the JSON service and a hosted model's handler both take it."""

import re
from functools import partial
from typing import Annotated, Any, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from nativelang.answers.verdict import PredictSettings
from nativelang.core import InputError, log, suggest
from nativelang.core.options import Option, build_options, describe_options, without_none
from nativelang.identifier import Identifier
from nativelang.prediction.columns import output_columns

T = TypeVar("T")
Many = Annotated[list[T], Field(fail_fast=True)]
_QUOTED = 300  # characters from each end of a refusal, which may quote a field of any length


class ModelFailure(Exception):
    """No mistake of the request's. Its cause is only logged, since that may name a private server."""


class _Texts(BaseModel):
    """The texts, and the keywords of `Identifier.predict`. One that is null or left out has its default."""

    # Unless it were strict, the string "false" would be accepted.
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    texts: Many[str | None]
    ids: Many[str | int] | None = Field(None, description="One per text. The default counts from 1.")
    authors: Many[str | int | None] | None = Field(None, description="One per text, to pool each one's.")


def _field(option: Option) -> tuple[Any, Any]:
    kind = without_none(option.kind)
    return (Many[str] if get_origin(kind) is tuple else kind) | None, Field(None, description=option.help)


_SETTINGS: dict[str, Any] = {
    name: _field(option) for name, option in describe_options(PredictSettings).items()
}
Query = create_model("Query", __base__=_Texts, __doc__=_Texts.__doc__, **_SETTINGS)


def _checked(body: dict[str, Any]) -> BaseModel:
    if unknown := [name for name in body if name not in Query.model_fields]:
        raise InputError(f"There is no field {unknown[0]!r}. {suggest(unknown[0], Query.model_fields)}")
    try:
        return Query.model_validate(body)
    except ValidationError as error:  # its own message would quote the texts
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc'][:2]))}: {first['msg']}.") from None


def answer_query(identifier: Identifier, defaults: PredictSettings, body: dict[str, Any]) -> list[dict]:
    """One row per text, as `predict` writes them."""
    try:
        given = {name: value for name, value in _checked(body) if value is not None}
        texts, ids, authors = (given.pop(name, None) for name in ("texts", "ids", "authors"))
        settings = build_options(PredictSettings, vars(defaults) | given, "the request")
        predict: Any = partial(identifier.predict, ids=ids, authors=authors, **vars(settings))
        try:
            return [*map(output_columns(identifier, settings).row, predict(texts or []))]
        except InputError as error:
            predict([""] * len(texts or []))  # blank texts reach no model, so this raises only for a mistake
            log.error("A request failed: %s", error)
            raise ModelFailure("The model could not answer. The server's log says why.") from None
    except InputError as error:
        raise InputError(re.sub(rf"(?s)^(.{{{_QUOTED}}}).+(.{{{_QUOTED}}})$", r"\1…\2", str(error))) from None
