"""Fill the templates, and join or part a card's metadata and its Markdown."""

import re
from functools import cache
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from nativelang.core.errors import InputError, first_line
from nativelang.core.printable import printable

CARD = "README.md"

_FRONT_MATTER = re.compile(r"\ufeff?\s*---\r?\n(.*?)\r?\n---[ \t]*(?:\r?\n|$)", re.DOTALL)


def plain(text: object) -> str:
    """A user's name for something, such as an L1, so that Markdown shows it and does not obey it."""
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(printable(str(text)).split()))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("nativelang.model_cards"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(plain=plain, figure="{:.3f}".format, thousands="{:,}".format)
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(**values)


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
