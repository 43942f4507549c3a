"""Countries whose name is taken as evidence of an L1. Those with several main languages are left out."""

from typing import NamedTuple


class Country(NamedTuple):
    code: str  # ISO 3166, in lower case
    language: str
    names: tuple[str, ...]  # the English one first


# India counts as Hindi because Vian (2023) counts it so. It is the one exception to the rule above.
_TABLE = """
al Albanian Albania, Shqipëria; am Armenian Armenia; ar Spanish Argentina; at German Austria, Österreich;
au English Australia; bg Bulgarian Bulgaria, България; br Portuguese Brazil, Brasil; cl Spanish Chile;
cn Chinese China, 中国; co Spanish Colombia; cz Czech Czechia, Czech Republic, Czech, Česko;
de German Germany, Deutschland; dk Danish Denmark, Danmark; dz Arabic Algeria; ee Estonian Estonia, Eesti;
eg Arabic Egypt; es Spanish Spain, España; fi Finnish Finland, Suomi; fr French France;
gb English United Kingdom, UK, England, Great Britain; gr Greek Greece, Hellas, Ελλάδα;
hr Croatian Croatia, Hrvatska; hu Hungarian Hungary, Magyarország; ie English Ireland; in Hindi India;
iq Arabic Iraq; ir Persian Iran; is Icelandic Iceland, Ísland; it Italian Italy, Italia;
jp Japanese Japan, 日本; kr Korean South Korea, Korea, Republic of Korea; lt Lithuanian Lithuania, Lietuva;
lv Latvian Latvia, Latvija; ma Arabic Morocco; mx Spanish Mexico, México;
nl Dutch Netherlands, Nederland, Holland; no Norwegian Norway, Norge; nz English New Zealand;
pl Polish Poland, Polska; pt Portuguese Portugal; ro Romanian Romania, România; rs Serbian Serbia, Srbija;
ru Russian Russia, Россия; sa Arabic Saudi Arabia; sd Arabic Sudan; se Swedish Sweden, Sverige;
si Slovenian Slovenia, Slovenija; sk Slovak Slovakia, Slovensko; th Thai Thailand;
tr Turkish Turkey, Türkiye; ua Ukrainian Ukraine, Україна;
us English United States, United States of America, USA, US; vn Vietnamese Vietnam
"""


def _country(entry: str) -> Country:
    code, language, names = entry.split(maxsplit=2)
    return Country(code, language, tuple(map(str.strip, names.split(","))))


COUNTRIES = tuple(map(_country, _TABLE.split(";")))
_BY_NAME = {name.casefold().replace(" ", ""): country for country in COUNTRIES for name in country.names}


def find_country(name: str) -> Country | None:
    """The country with this whole name, in any case and spacing."""
    return _BY_NAME.get("".join(name.casefold().strip().removeprefix("the ").split()))
