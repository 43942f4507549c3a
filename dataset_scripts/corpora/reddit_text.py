"""What the two Reddit builders share."""

import html
import re

from nativelang.core.text.cleaning import clean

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
