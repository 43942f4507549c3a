"""A request for predictions, as the JSON service and a hosted model's handler both take it."""

from dataclasses import replace
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nativelang.answers.verdict import PredictSettings
from nativelang.core.errors import InputError, suggest
from nativelang.identifier import Identifier
from nativelang.prediction.columns import output_columns

T = TypeVar("T")
Many = Annotated[list[T], Field(fail_fast=True)]


class Query(BaseModel):
    """The texts, and the keywords of `Identifier.predict`. One that is null or left out has its default."""

    # Unless it were strict, the string "false" would be accepted.
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    texts: Many[str | None]
    ids: Many[str | int] | None = Field(None, description="One per text. The default counts from 1.")
    authors: Many[str | int | None] | None = Field(None, description="One per text, to pool each one's.")
    min_words: int | None = Field(None, description="Shorter texts get no label.")
    min_confidence: float | None = Field(None, description="A label's least probability. 0 always gives one.")
    any_language: bool | None = Field(None, description="Label texts in other languages too.")
    candidates: Many[str] | None = Field(None, description="Choose among these L1s only.")
    prior: dict[str, float] | None = Field(None, description="The L1s' shares among your writers.")
    coverage: float | None = Field(None, description="Add the L1s that hold the truth this often.")
    likelihood_ratio: Many[str] | None = Field(None, description="Add how much the first of two is favoured.")
    explain: bool | None = Field(None, description="Add the spans for and against the likeliest L1s.")
    strangeness: bool | None = Field(None, description="Add how unlike the training data each text is.")
    family: bool | None = Field(None, description="Add the language family.")


def _checked(body: dict[str, Any]) -> Query:
    if unknown := [name for name in body if name not in Query.model_fields]:
        raise InputError(f"There is no field {unknown[0]!r}. {suggest(unknown[0], Query.model_fields)}")
    try:
        return Query.model_validate(body)
    except ValidationError as error:  # its own message would quote the texts
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc'][:2]))}: {first['msg']}.") from None


def answer_query(identifier: Identifier, defaults: PredictSettings, body: dict[str, Any]) -> list[dict]:
    """One row per text, as `predict` writes them."""
    given = {name: value for name, value in _checked(body) if value is not None}
    texts, ids, authors = (given.pop(name, None) for name in ("texts", "ids", "authors"))
    settings = replace(defaults, **given)
    predictions = identifier.predict(texts or [], ids=ids, authors=authors, **vars(settings))
    return [*map(output_columns(identifier, settings).row, predictions)]
