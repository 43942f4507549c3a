"""Reddit-L2 and Reddit-L2.1: posts that are labelled by their writer's country flair."""

import html
import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from nativelang.core import InputError, log, track
from nativelang.core.labels import COUNTRIES, LANGUAGES, Country, find_country, normalise_label
from nativelang.dataset_scripts.builder import CorpusBuilder, Document
from nativelang.readers import Columns, read_records
from nativelang.readers.streams import read_byte_lines, read_lines
from nativelang.splits.protocols import PROTOCOLS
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


# The corpus's countries that have one main language, and that `find_country` lacks.
_LANGUAGES = {
    "Bosnia": "Bosnian", "Georgia": "Georgian", "Israel": "Hebrew", "Macedonia": "Macedonian",
    "Montenegro": "Montenegrin", "Finish": "Finnish",  # as derived copies spell it
}  # fmt: skip
_HALVES = {"europe_data": "europe", "non_europe_data": "non-europe"}
_LINE = re.compile(r"\[([^\]]+)\]\s+\[([^\]]*)\]\s?(.*)")
_ESCAPE = re.compile(r"""(?<!\\)\\++(?:u([0-9a-fA-F]{4})|([nrt"']))""")  # some are escaped twice
_ESCAPED = {"n": "\n", "r": " ", "t": " ", '"': '"', "'": "'"}
_CHUNK_SENTENCES = 100

Post = tuple[str | None, str | None, str]  # user, forum, text


class RedditL2(CorpusBuilder):
    """Reddit-L2: posts labelled by their writer's country flair, in any of the four packagings."""

    def usual_join(self, protocol: str | None) -> tuple[str, int] | None:
        counts_chunks = protocol in PROTOCOLS and PROTOCOLS[protocol].corpus == self.corpus.name
        return ("sentence", _CHUNK_SENTENCES) if counts_chunks and self.layout != "chunks" else None

    def documents(self) -> Iterator[Document]:
        for file in self.files:
            name = file.parts[-3] if self.layout == "chunks" else file.name
            country = name.split(".")[1] if name.startswith("reddit.") else name
            if not (label := _language(country)):
                self.skipped[f"file(s) of {country}, which does not tell one L1"] += 1
                continue
            half = next((_HALVES[part] for part in reversed(file.parts) if part in _HALVES), None)
            if self.layout == "chunks":
                user = file.parent.name
                key = f"{half}/{country}/{user}/{file.name}"
                yield {"id": key, "text": self.text_of(file), "label": label, "author": user, "domain": half}
            else:
                yield from self._post_rows(file, f"{half or 'all'}/{country}", label, half)

    def _post_rows(self, file: Path, prefix: str, label: str, half: str | None) -> Iterator[Document]:
        posts = self._csv(file) if self.layout == "csv" else self._lines(file)
        for number, (user, forum, post) in enumerate(posts, 1):
            if user in ("[deleted]", "deleted", "AutoModerator"):
                self.skipped["post(s) of deleted users and bots"] += 1
            elif not (text := own_words(post)):
                self.skipped["post(s) with nothing but quotations or links"] += 1
            else:
                domain = half or (forum and ("europe" if forum.lower() in EUROPEAN_FORUMS else "non-europe"))
                id = f"{prefix}/{number}"
                yield {"id": id, "text": text, "label": label, "author": user, "domain": domain}

    def _csv(self, file: Path) -> Iterator[Post]:
        seen: set[int] = set()
        for record in read_records(file, Columns(text=("post",), author="user"), labelled=False):
            user, post = record.document["author"], record.document["text"] or ""
            if record.problem:
                self.skipped["row(s) that could not be read"] += 1
            elif (key := hash((user, post))) in seen:
                self.skipped["repeated post(s)"] += 1
            else:
                seen.add(key)
                yield user, record.cells.get("subreddit"), _unescape(post)

    def _lines(self, file: Path) -> Iterator[Post]:
        for line in filter(str.strip, read_lines(file, self.columns.encoding)):
            if self.layout == "sample":
                yield None, None, line
            elif match := _LINE.match(line):
                yield match[1], match[2], match[3]
            else:
                self.skipped["line(s) that do not start with [user] [subreddit]"] += 1


def _language(name: str) -> str | None:
    """Of a country or, as derived copies name their folders, of a language. India has too many."""
    country = None if name == "India" else find_country(name)
    label = country.language if country else _LANGUAGES.get(name, normalise_label(name))
    return label if label in LANGUAGES else None


def _unescape(post: str) -> str:
    if "\\" not in post:
        return post
    post = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else _ESCAPED[match[2]], post)
    return post.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # pairs up an emoji's halves


# These pass over most lines without parsing them. What they let through is checked after parsing.
_IN_FORUMS = re.compile(rb'"subreddit": ?"(?i:%b)"' % "|".join(EUROPEAN_FORUMS).encode())
_AUTHOR = re.compile(rb'"author": ?"([^"]+)"')
_GONE = ("[deleted]", "[removed]")


class RedditL21(CorpusBuilder):
    """Reddit-L2.1, built from dumps in two streaming passes: users by their flair, then all their posts."""

    def documents(self) -> Iterator[Document]:
        labels = self._users()
        names = {user.encode() for user in labels}
        seen: set[int] = set()  # a month's dump and a forum's dump overlap
        for post in self._posts(lambda line: not names.isdisjoint(_AUTHOR.findall(line)), count=True):
            if post["author"] not in labels:
                continue
            is_comment = "body" in post
            parts = [post["body"]] if is_comment else [post.get("title"), post.get("selftext")]
            key = f"{'t1' if is_comment else 't3'}_{post['id']}"
            if any(part in _GONE for part in parts) or (post.get("_meta") or {}).get("was_deleted_later"):
                self.skipped["deleted or removed post(s)"] += 1
            elif hash(key) in seen:
                self.skipped["post(s) that are in two dumps"] += 1
            elif not (text := own_words("\n".join(part for part in parts if isinstance(part, str)))):
                self.skipped["post(s) with nothing but quotations or links"] += 1
            else:
                seen.add(hash(key))
                yield {"id": key, "text": text, "label": labels[post["author"]], "author": post["author"]}

    def _users(self) -> dict[str, str]:
        countries: dict[str, set[Country | None]] = {}
        parse = lru_cache(100_000)(lambda flair: (flair_country(flair), names_a_place(flair)))
        for post in track(self._posts(_IN_FORUMS.search), "Finding users by flair"):
            flair = post.get("author_flair_text")
            if isinstance(flair, str) and str(post.get("subreddit")).lower() in EUROPEAN_FORUMS:
                country, is_place = parse(flair)
                if country or is_place:
                    countries.setdefault(post["author"], set()).add(country)
        labels = {}
        for user, found in countries.items():
            if len(found) == 1 and (country := found.pop()):
                labels[user] = country.language
            else:
                self.skipped["user(s) whose country changes or does not tell their L1"] += 1
        if not labels:
            raise InputError(
                f"{self.source} has no users with a country flair. Add a dump that covers r/europe."
            )
        log.info("Found %s users by their flair.", f"{len(labels):,}")
        return labels

    def _posts(self, wanted: Callable[[bytes], object], count: bool = False) -> Iterator[dict[str, Any]]:
        for file in self.files:
            for line in filter(wanted, read_byte_lines(file)):
                try:
                    post = json.loads(line.decode("utf-8", "replace").strip("\0\ufeff"), strict=False)
                    author, _ = post["author"], post["id"]
                except (ValueError, KeyError, TypeError, RecursionError):
                    if count:
                        self.skipped["line(s) that could not be read"] += 1
                    continue
                if isinstance(author, str) and author not in (*_GONE, "AutoModerator"):
                    yield post
