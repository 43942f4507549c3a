"""Reddit-L2: posts labelled by their writer's country flair, in any of the four packagings."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from nativelang.core.labels import LANGUAGES, find_country, normalise_label
from nativelang.dataset_scripts.builder import CorpusBuilder, Row
from nativelang.dataset_scripts.corpora.reddit_common import EUROPEAN_FORUMS, own_words
from nativelang.dataset_scripts.protocols.named import PROTOCOLS
from nativelang.readers import Columns, read_records
from nativelang.readers.streams import read_lines, read_text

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
    corpus = "reddit-l2"
    layouts: ClassVar = {
        "chunks": r"(non_)?europe_data/[^/]+/[^/]+/chunk\d+",
        "csv": r"reddit\.\w+(\.txt)?\.tok\.clean\.csv(\.gz|\.zst)?",
        "raw": r"reddit\.\w+\.txt\.tok\.clean(\.gz|\.zst)?",
        "sample": r"reddit\.[^/]+\.500K\.nometa[^/]*",
    }
    expected = (
        "europe_data/reddit.<Country>.txt.tok.clean/<user>/chunk<N>, or files named "
        "reddit.<Country>.tok.clean.csv or reddit.<Country>.txt.tok.clean"
    )

    def author_prefix(self) -> str:
        return "reddit"  # Reddit-L2.1 has the same people

    def usual_join(self, protocol: str | None) -> tuple[str, int] | None:
        counts_chunks = protocol in PROTOCOLS and PROTOCOLS[protocol].corpus == self.corpus
        return ("sentence", _CHUNK_SENTENCES) if counts_chunks and self.layout != "chunks" else None

    def documents(self) -> Iterator[Row]:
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
                yield {"id": key, "text": read_text(file), "label": label, "author": user, "domain": half}
            else:
                yield from self._post_rows(file, f"{half or 'all'}/{country}", label, half)

    def _post_rows(self, file: Path, prefix: str, label: str, half: str | None) -> Iterator[Row]:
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
        for line in filter(str.strip, read_lines(file)):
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
