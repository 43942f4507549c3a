"""What the two Reddit builders share."""

import html
import re

from nativelang.core.labels import COUNTRIES, LANGUAGES, Country, find_country
from nativelang.text.cleaning import clean

EUROPEAN_FORUMS = ("europe", "askeurope", "europeanculture", "europeanfederalists", "eurosceptics")

_MARKDOWN_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
# Tokenised, as in "[ text ] ( https : //de.wikipedia.org/wiki/Bonn_ ( Stadt ) )" and "https : //a.de/ ? q=1".
_SPLIT_MARKDOWN_LINK = re.compile(r"\[ ([^\[\]]*) \] \( (?:https? ?:|www\.|/)(?:[^()\n]|\([^()\n]*\))*+\)")
_SPLIT_LINK = re.compile(r"\bhttps? : //\S*(?: [?&] [^\s=]+=\S*| % [0-9A-F]{2}\S*)*")
_SPLIT_ENTITY = re.compile(r"& ?(gt|lt|amp|quot|nbsp|# ?\d+|# ?x[0-9a-fA-F]+) ?;")
_SPLIT_MENTION = re.compile(r"(?:/ )?\bu / [\w-]+")


def own_words(post: str) -> str:
    """A post without what its writer only quoted, and without links and other users' names."""
    if "&" in post:
        for _ in range(2):  # "&amp;gt;" is common
            post = _SPLIT_ENTITY.sub(lambda match: html.unescape(match[0].replace(" ", "")), post)
    if ">" in post:
        post = "\n".join(line for line in post.split("\n") if not line.lstrip().startswith(">"))
    if "](" in post:
        post = _MARKDOWN_LINK.sub(r"\1", post)
    if "] (" in post:
        post = _SPLIT_MARKDOWN_LINK.sub(r"\1", post)
    if " : //" in post:
        post = _SPLIT_LINK.sub(" ", post)
    if "u / " in post:
        post = _SPLIT_MENTION.sub(" ", post)
    return clean(post, "social")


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
