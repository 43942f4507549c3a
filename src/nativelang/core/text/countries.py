"""Countries whose name is taken as evidence of an L1."""

from typing import NamedTuple

from nativelang.core.text.lists import read_list


class Country(NamedTuple):
    code: str  # ISO 3166, in lower case
    language: str
    names: tuple[str, ...]  # the English one first


def _country(entry: str) -> Country:
    code, language, names = entry.split(maxsplit=2)
    return Country(code, language, tuple(map(str.strip, names.split(","))))


COUNTRIES = tuple(map(_country, read_list("countries").splitlines()))
_BY_NAME = {name.casefold().replace(" ", ""): country for country in COUNTRIES for name in country.names}


def find_country(name: str) -> Country | None:
    """The country with this whole name, in any case and spacing."""
    return _BY_NAME.get("".join(name.casefold().strip().removeprefix("the ").split()))
