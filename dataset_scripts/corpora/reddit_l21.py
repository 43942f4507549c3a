"""Reddit-L2.1, built from dumps in two streaming passes: users by their flair, then all their posts."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, ClassVar

from nativelang.core.errors import InputError
from nativelang.core.labels import Country
from nativelang.core.progress import log, track
from nativelang.dataset_scripts.builder import CorpusBuilder, Row
from nativelang.dataset_scripts.corpora.reddit_common import (
    EUROPEAN_FORUMS,
    flair_country,
    names_a_place,
    own_words,
)
from nativelang.readers.streams import read_byte_lines

# These pass over most lines without parsing them. What they let through is checked after parsing.
_IN_FORUMS = re.compile(rb'"subreddit": ?"(?i:%b)"' % "|".join(EUROPEAN_FORUMS).encode())
_AUTHOR = re.compile(rb'"author": ?"([^"]+)"')
_GONE = ("[deleted]", "[removed]")


class RedditL21(CorpusBuilder):
    corpus = "reddit-l2.1"
    layouts: ClassVar = {
        "dumps": r"(R[CS]_\d{4}-\d\d|[^/]+_(comments|submissions))(\.jsonl?|\.ndjson)?(\.zst|\.gz)?"
        r"|[^/]+\.(jsonl|ndjson)(\.zst|\.gz)?"
    }
    expected = "RC_YYYY-MM.zst, RS_YYYY-MM.zst, <subreddit>_comments.zst or JSON lines"
    takes_any_file = True

    def author_prefix(self) -> str:
        return "reddit"

    def documents(self) -> Iterator[Row]:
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
