"""Twitter11 has no public layout, so any table of tweets with an L1 or a country will do."""

import html
from collections.abc import Iterator
from typing import ClassVar

from nativelang.core.labels import find_country
from nativelang.dataset_scripts.builder import CorpusBuilder, Row, whole_records
from nativelang.text.cleaning import clean


class Twitter11(CorpusBuilder):
    corpus = "twitter11"
    layouts: ClassVar = {"table": r"[^/]+\.(csv|tsv|jsonl?|parquet|xlsx)(\.gz|\.zst)?"}
    variants = ("posts",)
    expected = "a table with columns for the tweet, the L1 and the user"
    takes_any_file = has_columns = True
    unique_ids = False

    def usual_join(self, protocol: str | None) -> tuple[str, int] | None:
        return None if "posts" in self.chosen else ("author", 1)

    def documents(self) -> Iterator[Row]:
        for file in self.files:
            for record in whole_records(file, self.columns, labelled=True):
                row = record.document
                tweet = html.unescape(row["text"] or "").lstrip()
                if tweet.startswith("RT @"):
                    self.skipped["retweet(s), which are someone else's words"] += 1
                    continue
                country = find_country(row["label"] or "")
                label = country.language if country else row["label"]
                yield row | {"text": clean(tweet, "social"), "label": label}
