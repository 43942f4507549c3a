"""Join or part a card's metadata and its Markdown."""

import re
from typing import Any

import yaml

from nativelang.core.errors import InputError, first_line

CARD = "README.md"

_FRONT_MATTER = re.compile(r"\ufeff?\s*---\r?\n(.*?)\r?\n---[ \t]*(?:\r?\n|$)", re.DOTALL)


def join_card(metadata: dict[str, Any], body: str) -> str:
    """Empty entries are left out."""
    filled = {key: value for key, value in metadata.items() if value}
    return f"---\n{yaml.safe_dump(filled, sort_keys=False, allow_unicode=True, width=1000)}---\n{body}"


def split_card(card: str, source: object) -> tuple[dict[str, Any], str]:
    """The metadata and the Markdown of a card, which its owner may have edited."""
    match = _FRONT_MATTER.match(card)
    if match is None:
        return {}, card
    try:
        return dict(yaml.safe_load(match[1]) or {}), card[match.end() :]
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(
            f"The metadata at the top of {source} is not valid ({first_line(error)}). Mend it."
        ) from None
