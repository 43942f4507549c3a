"""The country in a Reddit flair. Only a flair that is one country and nothing else counts."""

import re

from nativelang.core.labels import LANGUAGES
from nativelang.core.text.countries import COUNTRIES, Country, find_country

_BY_CODE = {country.code: country for country in COUNTRIES}
_FLAG = re.compile(r":flag[-_]([a-z]{2}):|([\U0001f1e6-\U0001f1ff]{2})", re.IGNORECASE)
_REGION = re.compile(r"([^()/,&>+|]+) \(([^()]+)\)")
# Regions with a language of their own, and words that tell of a move or of another origin.
_DOUBTS = """catalonia catalunya basque euskadi euskal galicia galiza valencia balearic navarre tyrol
südtirol friesland fryslân åland wales corsica tatarstan chechnya crimea kurdistan székely tibet xinjiang
in from to living expat ex born half and scottish british american swiss belgian canadian brit turk pole"""
_OTHER_COUNTRIES = (
    "belgium switzerland canada luxembourg scotland georgia bosnia belarus cyprus moldova malta"
)
_PLACES = [*(name for country in COUNTRIES for name in country.names), *_OTHER_COUNTRIES.split()]
_ANY_PLACE = re.compile(rf"\b({'|'.join(_PLACES)})\b", re.IGNORECASE)
_DOUBTFUL = re.compile(rf"\b({'|'.join([*_DOUBTS.split(), *sorted(LANGUAGES)])})\b", re.IGNORECASE)


def flair_country(flair: str) -> Country | None:
    """Germany for "Deutschland", ":flag-de: Germany" or "Bavaria (Germany)", not for "Scot in Germany"."""
    flags = {
        code.lower() or "".join(chr(ord(letter) - 0x1F1E6 + ord("a")) for letter in emoji)
        for code, emoji in _FLAG.findall(flair)
    } - {"eu"}
    name = " ".join(_FLAG.sub(" ", flair).split())
    if region := _REGION.fullmatch(name):
        if _DOUBTFUL.search(region[1]) or _ANY_PLACE.search(region[1]):
            return None
        name = region[2]
    found = {_BY_CODE.get(code) for code in flags} | ({find_country(name)} if name else set())
    return found.pop() if len(found) == 1 else None


def names_a_place(flair: str) -> bool:
    """Whether a flair that is not one country casts doubt on its user's other flairs. A joke does not."""
    return bool(_ANY_PLACE.search(flair))
