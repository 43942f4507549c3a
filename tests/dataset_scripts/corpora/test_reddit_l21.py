import json

import pytest
from support import corpora
from support.corpora import write
from support.loading import rows

from nativelang.dataset_scripts.corpora.reddit import flair_country

FLAIRS = {
    "The Netherlands": "Dutch", "Czechia": "Czech", "Sverige": "Swedish", ":flag-de: Germany": "German",
    "Bavaria (Germany)": "German", "🇫🇷": "French", "Egypt": "Arabic", "India": "Hindi",
    "Scottish in Germany": None, "Croatia -> Austria": None, "Germany/Denmark": None, "Belgium": None,
    "Switzerland": None, "Catalonia (Spain)": None, "Georgia": None, ":flag-pl: Germany": None,
    "Croatia (Germany)": None, "South Korea": "Korean", "North Korea": None, "": None,
}  # fmt: skip


@pytest.mark.parametrize("flair", FLAIRS)
def test_only_a_flair_of_one_plain_country_gives_an_l1(flair):
    assert getattr(flair_country(flair), "language", None) == FLAIRS[flair]


def test_reddit_l21_finds_users_by_flair_and_then_all_their_posts(tmp_path):
    def post(key, author, body, flair=None, forum="europe", **more):
        return {
            "id": key,
            "author": author,
            "body": body,
            "author_flair_text": flair,
            "subreddit": forum,
            **more,
        }

    early = post("1", "ann", "&gt; quoted\nBefore [my flair](http://a.example)", forum="cats")
    corpora.write_dump(tmp_path / "RC_2020-01.zst", [early])
    comments = [
        early,
        post("2", "ann", "With flair", "Germany"),
        post("3", "ann", "[removed]"),
        post("4", "ann", "Gone later", _meta={"was_deleted_later": True}),
        post("5", "mover", "Here", "Spain"),
        post("6", "mover", "There", "France"),
        post("7", "fan", "A football flair", "Italy", forum="soccer"),
        post("8", "AutoModerator", "Rules", "Italy"),
        post("9", "[deleted]", "Who", "Italy"),
    ]
    corpora.write_dump(tmp_path / "europe_comments.zst", comments)
    submission = {"id": "1", "author": "ann", "title": "Title", "selftext": "Body", "created_utc": "1"}
    write(tmp_path / "RS_2020-01", json.dumps(submission) + '\n{"author": "ann", cut\n')
    found = rows(f"reddit-l2.1:{tmp_path}")
    assert [row["text"] for row in found] == ["Before my flair", "Title\nBody", "With flair"]
    assert {(row["author"], row["label"]) for row in found} == {("reddit:ann", "German")}
